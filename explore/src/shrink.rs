//! Makes a failing schedule short enough to read.

/// What came of running a shorter schedule. See [`shrink`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attempt<F> {
    /// It failed in the same way.
    Fails(F),
    /// It passed, or failed in another way.
    Differs,
    /// It was not run, as shrinking has cost enough.
    OutOfBudget,
}

/// Takes choices out of a failing schedule for as long as the failure stays.
///
/// A schedule is the list of its choices that differ from the default, which `choices` reads from a
/// failure. `rerun` runs a shorter list. Choices go in stretches of falling length, and at the end
/// no single one can go, unless the budget ran out first.
///
/// ```
/// use wakeproof_explore::{Attempt, shrink};
///
/// let failure: Vec<u32> = (0..100).collect();
/// let shortest = shrink(failure, |it| it, |fewer| match fewer.contains(&7) && fewer.contains(&60) {
///     true => Attempt::Fails(fewer.to_vec()),
///     false => Attempt::Differs,
/// });
/// assert_eq!(shortest, [7, 60]);
/// ```
pub fn shrink<F, C: Clone>(
    failure: F,
    choices: impl Fn(&F) -> &[C],
    mut rerun: impl FnMut(&[C]) -> Attempt<F>,
) -> F {
    let mut best = failure;
    let mut length = choices(&best).len();
    while length > 0 {
        let before = choices(&best).len();
        let mut start = 0;
        while start < choices(&best).len() {
            let mut fewer = choices(&best).to_vec();
            fewer.drain(start..fewer.len().min(start + length));
            match rerun(&fewer) {
                // A rerun may record choices of its own. Taking only shorter lists ends the loop.
                Attempt::Fails(again) if choices(&again).len() < choices(&best).len() => {
                    best = again;
                }
                Attempt::OutOfBudget => return best,
                _ => start += length,
            }
        }
        if length > 1 || choices(&best).len() == before {
            length /= 2;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_so_far_is_kept_when_the_budget_runs_out() {
        let mut answers = [Attempt::Differs, Attempt::Fails(vec![3, 4])].into_iter();
        let rerun = |_: &[u8]| answers.next().unwrap_or(Attempt::OutOfBudget);
        assert_eq!(shrink(vec![1, 2, 3, 4], |it| it, rerun), [3, 4]);
    }

    #[test]
    fn a_rerun_that_is_no_shorter_is_not_taken() {
        let rerun = |_: &[u8]| Attempt::Fails(vec![8, 9]);
        assert_eq!(shrink(vec![1, 2], |it| it, rerun), [1, 2]);
    }
}
