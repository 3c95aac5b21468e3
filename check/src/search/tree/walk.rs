//! One execution's walk down the tree: along the known path, and then adding to it.

use super::{Branch, Choice, Node, State, Tree};
use crate::runtime::{Event, Execution, Mode, Op, Policy, Status, ThreadIndex, Touch, Turn, mix};
use crate::search::footprint::Footprint;
use crate::search::history::{StepIndex, Taken};

/// The run of one thread from a node, while its footprint is being gathered.
struct Run {
    branch: usize,
    footprint: Footprint,
    /// How many objects there were at the node.
    objects: usize,
}

/// Where the running execution is.
#[derive(Default)]
pub(super) struct Cursor {
    /// The next node, and how many steps have been taken.
    node: usize,
    steps: usize,
    /// The node at which the running step was picked, and its branch.
    picked: (usize, usize),
    picked_op: Option<Event>,
    /// `None` after a rest, which no thread sleeps through.
    last_step: Option<Footprint>,
    /// A digest of the faults since the last step.
    answers: u64,
    was_asked: bool,
    run: Option<Run>,
    /// Whether all that can follow is covered by other executions. This one then only has to end.
    is_redundant: bool,
    is_lost: bool,
}

fn signature(thread: ThreadIndex, op: &Op) -> u64 {
    let object = op.object().map_or(0, |object| object + 1);
    (std::ptr::from_ref(op.site).addr() as u64) ^ (object as u64) << 40 ^ (thread as u64) << 56
}

impl Tree {
    /// Whether the body did something else than before, after the same choices.
    pub(crate) fn has_lost_its_way(&self, execution: &Execution) -> bool {
        self.cursor.is_lost || execution.verdict.is_none() && self.cursor.node < self.nodes.len()
    }

    /// Adds a node for the threads that can run now. False if none of them has to be tried.
    fn grow(&mut self, execution: &Execution) -> bool {
        let (current, start) = (execution.current, self.branches.len());
        let goes_on = execution.can_run(current);
        let others = execution.runnable().filter(|&thread| thread != current);
        let siblings = match self.nodes.get(self.cursor.picked.0).map(|it| &it.choice) {
            Some(Choice::Thread { branches, .. }) => branches.clone(),
            _ => 0..0,
        };
        for thread in Some(current).filter(|_| goes_on).into_iter().chain(others) {
            let op = execution.next_op(thread);
            let earlier = (self.branches[siblings.clone()].iter())
                .find(|it| it.thread == thread && thread != current);
            let footprint = (earlier.and_then(|it| it.footprint)).filter(|footprint| {
                self.cursor
                    .last_step
                    .is_some_and(|it| !footprint.conflicts_with(&it))
            });
            self.branches.push(Branch {
                thread,
                state: if footprint.is_some() {
                    State::Asleep
                } else {
                    State::Idle
                },
                name: self.history.name_of(thread, op.object()),
                signature: signature(thread, &op),
                footprint,
            });
        }
        if let Some(first) = (self.branches[start..].iter_mut()).find(|it| it.state == State::Idle)
        {
            first.state = State::Wanted;
        }
        let mut node = Node {
            choice: Choice::Thread {
                branches: start..self.branches.len(),
                preempts: goes_on && !execution.threads[current].gave_way,
                state: self.history.state(),
            },
            taken: 0,
            steps: self.cursor.steps,
            spent: self.spent(),
        };
        let has_a_branch = self.take_next_option(&mut node);
        match has_a_branch {
            true => self.nodes.push(node),
            false => self.branches.truncate(start),
        }
        has_a_branch
    }

    /// Looks for the races of the step of `thread` that the history has begun, and adds that step
    /// unless it is blocked.
    fn analyse(&mut self, thread: ThreadIndex, touched: &[Touch], taken: Option<&Taken<'_>>) {
        let Tree {
            history, memory, ..
        } = self;
        self.races.clear();
        for &touch in touched {
            match self.bound.preemptions {
                None => history.races(touch, &mut self.races),
                Some(0) => {}
                Some(_) => history.conflicts(touch, |step, only_lets_run| {
                    memory.note_conflict(step, thread, only_lets_run);
                }),
            }
        }
        let added = taken.map(|taken| {
            history.add(taken, std::mem::take(&mut self.cursor.answers));
            history.steps.len() - 1
        });
        for &earlier in &self.races {
            history.openers(earlier, (thread, added), &mut self.openers);
            let node = &self.nodes[history.steps[earlier].node];
            let Choice::Thread { branches, .. } = &node.choice else {
                unreachable!("a step is picked among threads");
            };
            want_one(&mut self.branches[branches.clone()], &self.openers);
        }
    }

    /// A thread that waits for a mutex races with its holder, even if it never gets to take it.
    fn analyse_blocked(&mut self, execution: &Execution) {
        for (index, thread) in execution.threads.iter().enumerate() {
            if let Some(touch) = thread.next.target.filter(|touch| touch.mode.waits())
                && thread.status == Status::Ready
                && !execution.can_run(index)
            {
                self.history.begin(index, execution.threads.len());
                self.analyse(index, &[touch], None);
            }
        }
    }

    /// Adds the step just taken to the run whose footprint is being gathered.
    fn follow_run(&mut self, execution: &Execution) {
        let Some(mut run) = self.cursor.run.take().filter(|_| !self.cursor.was_asked) else {
            return;
        };
        for &touch in &execution.touched {
            if touch.object < run.objects {
                run.footprint.add(touch);
            } else if !execution.objects[touch.object].numbered_when_made {
                run.footprint.add_unknown(run.objects);
            }
        }
        let thread = execution.current;
        if execution.can_run(thread) && !execution.threads[thread].gave_way {
            self.cursor.run = Some(run);
        } else {
            self.branches[run.branch].footprint = Some(run.footprint);
        }
    }
}

/// Makes sure that one of `openers` is tried.
fn want_one(branches: &mut [Branch], openers: &[(ThreadIndex, StepIndex, bool)]) {
    let opens = |branch: &Branch| openers.iter().any(|it| it.0 == branch.thread);
    if branches
        .iter()
        .any(|it| opens(it) && it.state != State::Idle)
    {
        return;
    }
    if let Some(branch) = branches.iter_mut().find(|it| opens(it)) {
        branch.state = State::Wanted;
    }
}

impl Policy for Tree {
    fn pick(&mut self, execution: &Execution, _: Turn) -> Option<ThreadIndex> {
        let at_rest = std::mem::take(&mut self.cursor.answers);
        if at_rest != 0 && !self.is_repeating() {
            self.history.add_faults_to_rest(at_rest);
        }
        let is_known = self.cursor.node < self.nodes.len();
        if !self.cursor.is_redundant && !is_known && !self.grow(execution) {
            self.analyse_blocked(execution);
            self.cursor.is_redundant = true;
        }
        if self.cursor.is_redundant {
            return None;
        }
        let node = &self.nodes[self.cursor.node];
        let Choice::Thread {
            branches, preempts, ..
        } = &node.choice
        else {
            (self.cursor.is_lost, self.cursor.is_redundant) = (true, true);
            return None;
        };
        let index = branches.start + node.taken;
        let Branch {
            thread,
            signature: expected,
            ..
        } = self.branches[index];
        let op = execution.can_run(thread).then(|| execution.next_op(thread));
        if op.is_none_or(|op| signature(thread, &op) != expected) {
            (self.cursor.is_lost, self.cursor.is_redundant) = (true, true);
            return None;
        }
        let starts_a_run = !*preempts || node.taken > 0;
        if starts_a_run && self.cursor.node + 1 == self.nodes.len() {
            let may_sleep = self.bound.preemptions.is_some() && node.spent.is_dealt;
            self.cursor.run = may_sleep.then(|| Run {
                branch: index,
                footprint: Footprint::default(),
                objects: execution.objects.len(),
            });
        }
        (self.cursor.picked, self.cursor.was_asked) = ((self.cursor.node, index), false);
        self.cursor.picked_op = op.map(|op| op.event);
        self.cursor.node += 1;
        Some(thread)
    }

    fn answer(&mut self, turn: Turn, options: usize) -> usize {
        if self.cursor.is_redundant {
            self.cursor.was_asked = true;
            return 0;
        }
        if self.cursor.node == self.nodes.len() {
            let spent = self.spent();
            let is_refused = spent.faults == self.bound.faults;
            self.has_refused_a_fault |= is_refused;
            self.nodes.push(Node {
                choice: Choice::Fault {
                    options: if is_refused { 1 } else { options },
                },
                taken: 0,
                steps: self.cursor.steps,
                spent,
            });
        }
        let node = &self.nodes[self.cursor.node];
        let answer = match node.choice {
            Choice::Fault { options: allowed } if node.taken < options => {
                self.cursor.was_asked |= allowed > 1;
                node.taken
            }
            _ => {
                (self.cursor.is_lost, self.cursor.is_redundant) = (true, true);
                return 0;
            }
        };
        if answer > 0 {
            let asked = self.history.name_of(turn.thread, None);
            self.cursor.answers = self.cursor.answers.wrapping_add(mix(asked, answer as u64));
        }
        self.cursor.node += 1;
        answer
    }

    fn after_step(&mut self, execution: &Execution) {
        self.follow_run(execution);
        if self.cursor.is_redundant {
            return;
        }
        self.cursor.steps += 1;
        if self.cursor.steps <= self.history.steps.len() {
            self.cursor.answers = 0;
            return;
        }
        let (thread, (node, branch)) = (execution.current, self.cursor.picked);
        let mut footprint = Footprint::of(&execution.touched);
        let is_one_step = match self.nodes[node].choice {
            _ if self.bound.preemptions.is_none() => true,
            Choice::Thread { preempts, .. } => {
                preempts && self.nodes[node].taken == 0 && self.nodes[node].spent.is_dealt
            }
            Choice::Fault { .. } => false,
        };
        if is_one_step {
            (self.branches[branch].footprint.get_or_insert_default()).merge(footprint);
        }
        let me = &execution.threads[thread];
        if let Some(wanted) = me.next.target.filter(|it| it.mode.waits())
            && self.bound.preemptions.is_some()
            && me.status == Status::Ready
            && !execution.can_run(thread)
        {
            // It gives way for free only because a sleeper has not gone first.
            footprint.add(Touch {
                mode: Mode::Write,
                ..wanted
            });
        }
        self.cursor.last_step = Some(footprint);
        let taken = Taken {
            thread,
            touched: &execution.touched,
            woken: &execution.woken,
            name: self.branches[branch].name,
            node,
            ends_a_run: matches!(self.cursor.picked_op, Some(Event::Wait | Event::Sleep))
                || me.status == Status::Finished && !self.cursor.was_asked,
        };
        self.history.begin(thread, execution.threads.len());
        self.analyse(thread, taken.touched, Some(&taken));
    }

    fn at_rest(&mut self, execution: &Execution) {
        self.cursor.last_step = None;
        if !self.cursor.is_redundant && self.cursor.steps == self.history.steps.len() {
            self.analyse_blocked(execution);
            self.history.add_rest();
        }
    }

    fn is_repeating(&self) -> bool {
        self.cursor.steps < self.history.steps.len()
    }
}
