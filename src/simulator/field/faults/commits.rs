//! Commits that come too often, and commits that are about to expire.

use harness::load::Connection;

use super::{LENGTH, Scene, assert_well, at};
use crate::core::base::time::Span;

/// Fifty partitions are committed some fifteen times a second.
pub fn group_floods_its_offsets_partition(scene: &Scene) {
    let kafka = &scene.stage.older;
    let name = scene.name;
    kafka.create_topic(name, 50);
    let lagtail = scene.watch(kafka, &[]);
    let mut connection = Connection::new(&kafka.bootstrap);
    scene.wait_until(at(5, 0));
    let mut next = scene.elapsed();
    while scene.elapsed() < at(13, 0) {
        connection.commit(name, name, 0..50, |_| 0);
        next += Span::from_millis(66);
        scene.wait_until(next);
    }
    assert_eq!(
        lagtail.scrape().get("finding", &["commit_flood"]),
        Some(1.0)
    );
    scene.wait_until(at(15, 0));
    scene.check_to_the_end(&[&lagtail], assert_well);
}

/// A week cannot be waited for, so the client asks for its commit to be kept for half a day.
pub fn offsets_are_about_to_expire(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 1);
    Connection::new(&kafka.bootstrap).commit_to_keep_for(
        name,
        name,
        Span::from_hours(12).as_millis(),
    );
    kafka.commit(&format!("{name}-next-week"), name, 0, 0);
    let lagtail = scene.watch(kafka, &[]);
    lagtail.shows("finding", &["offsets_expiring"], 1);
    scene.wait_until(LENGTH);
}
