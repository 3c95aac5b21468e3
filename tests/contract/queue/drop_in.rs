//! One program, compiled against crossbeam-channel and against wakeproof by changing its import.

use crate::support::watchdog;

mod theirs {
    use crossbeam_channel as channel;
    include!("drop_in_program.rs");
}

mod ours {
    use wakeproof as channel;
    include!("drop_in_program.rs");
}

#[test]
fn a_crossbeam_program_behaves_the_same() {
    watchdog(|| {
        let (ours, theirs) = (ours::transcript(), theirs::transcript());
        assert_eq!(ours.len(), theirs.len());
        for (line, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            assert_eq!(ours, theirs, "at observation {line}");
        }
    });
}
