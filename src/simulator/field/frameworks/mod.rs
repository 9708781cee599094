//! The field test of real Kafka Streams, Connect, Flink and Spring, healthy and broken, with no
//! policy. Its recording is replayed as a unit test.

mod cases;
mod score;
mod stage;

use self::score::Score;
use super::recording::Recording;

const FILE: &str = "frameworks.json.gz";

#[test]
#[ignore = "it takes over 20 minutes of real time: make field-test"]
fn on_a_real_broker() {
    let (recording, fired) = stage::run();
    let path = harness::repository().join("target").join(FILE);
    recording.save(&path);
    println!("The recording is in {}.", path.display());
    println!("Prometheus fired these: {fired:?}");
    let score = Score::of(&recording);
    assert_eq!(score.report(), [0; 4]);
    assert_eq!(fired, score.alerts());
}

#[test]
fn in_the_kept_recording() {
    let path = harness::repository().join("tests/fixtures").join(FILE);
    assert_eq!(Score::of(&Recording::load(&path)).report(), [0; 4]);
}
