//! Receivers that wait on two queues with `select!`.

use super::queue::stream;
use super::task::Payload;
use super::{Contender, QueueWork, Runner, Sample, Shape, Workload};

type Word = Payload<1>;

pub fn runner(contender: Contender, shape: &Shape) -> Option<Runner> {
    match (contender, shape.payload) {
        (Contender::Wakeproof, 8) => Some(with_wakeproof),
        (Contender::Crossbeam, 8) => Some(with_crossbeam),
        _ => None,
    }
}

/// The two crates have the same names, so one text serves for both.
macro_rules! select_workloads {
    ($($name:ident: $krate:ident),*) => {$(
        fn $name(workload: Workload, shape: &Shape, items: u64) -> Sample {
            let (first_tx, first) = $krate::bounded::<Word>(shape.capacity);
            let (second_tx, second) = $krate::bounded::<Word>(shape.capacity);
            // Every sender holds both queues open, so that no arm is ready for being closed until
            // the end. It sends to the first of its pair.
            let senders = Vec::from_iter((0..shape.senders).map(move |index| {
                match workload == Workload::Queue(QueueWork::SelectMerge) && index % 2 == 1 {
                    true => [second_tx.clone(), first_tx.clone()],
                    false => [first_tx.clone(), second_tx.clone()],
                }
            }));
            stream(
                shape,
                items,
                (senders, vec![(first, second); shape.receivers]),
                |[sender, _], block| block.for_each(|number| sender.send(Word::new(number)).unwrap()),
                |(first, second), sink| {
                    while let Ok(item) = $krate::select! {
                        recv(first) -> item => item,
                        recv(second) -> item => item,
                    } {
                        sink.take(item);
                    }
                    first.iter().chain(second).for_each(|item| sink.take(item));
                },
            )
        }
    )*};
}

select_workloads!(with_wakeproof: wakeproof, with_crossbeam: crossbeam_channel);
