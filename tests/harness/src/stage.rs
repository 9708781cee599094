//! The demo's groups, which the dashboard and page tests use too.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::{Kafka, SetOnDrop, json, now};

/// Keeps the groups going while `watch` runs. All their names, and their topics', start with
/// `prefix`.
pub fn with_demo_groups<T>(kafka: &Kafka, prefix: &str, watch: impl FnOnce() -> T) -> T {
    let name = |name: &str| format!("{prefix}{name}");
    let [orders, refunds, invoices, carts] = ["orders", "refunds", "invoices", "carts"].map(name);
    for (topic, partitions) in [(&orders, 4), (&refunds, 2), (&invoices, 1), (&carts, 2)].iter() {
        kafka.create_topic(topic, *partitions);
    }
    kafka.configure_topic(&invoices, json!({"retention.ms": "86400000"}));
    kafka.produce_at(&invoices, 0, &[now() - 3 * 3_600_000; 500]);
    kafka.commit_twice(&name("archiver"), &invoices, 0, 100);
    let _traffic = [
        kafka.trickle(&orders, 200),
        kafka.trickle(&refunds, 500),
        kafka.trickle_skewed(&carts, 500, 9),
    ];
    let join = |group: &str, client: &str, topic: &str, options| {
        kafka.join(&name(group), client, &[topic], options)
    };
    let ten_a_second = || json!({"millisPerRecord": 100, "max.poll.records": 5});
    let poisoned = || json!({"poison": {"partition": 1, "offset": 10}});
    let transfers = name("transfers");
    kafka.create_topic(&transfers, 1);
    kafka.produce(&transfers, 0, 20);
    let left_open = json!({"transaction": transfers, "topic": transfers, "timestamps": [null]});
    kafka.transact(&["begin", "send"], &left_open);
    let overlong = json!({"max.poll.interval.ms": 10_000, "millisPerBatch": 12_000});
    let _members = [
        join(
            "ledger",
            "ledger-1",
            &transfers,
            json!({"isolation.level": "read_committed"}),
        ),
        join("renderer", "renderer-1", &refunds, overlong),
        join("recommender", "recommender-1", &carts, ten_a_second()),
        join("recommender", "recommender-2", &carts, ten_a_second()),
        join(
            "checkout",
            "checkout-1",
            &orders,
            json!({"group.protocol": "consumer"}),
        ),
        join(
            "checkout",
            "checkout-2",
            &orders,
            json!({"group.protocol": "consumer"}),
        ),
        join(
            "analytics",
            "analytics-1",
            &orders,
            json!({"millisPerRecord": 100, "max.poll.records": 5, "max.partition.fetch.bytes": 1}),
        ),
        join("notifier", "order-mails", &orders, json!({})),
        join("notifier", "refund-mails", &refunds, json!({})),
        join("billing", "billing-1", &orders, json!({})),
    ];
    let over = AtomicBool::new(false);
    let pause = |seconds: u32| {
        for _ in (0..seconds * 10).take_while(|_| !over.load(Relaxed)) {
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !over.load(Relaxed) {
                let flapping = join(
                    "billing",
                    "billing-2",
                    &orders,
                    json!({"max.poll.interval.ms": 5000}),
                );
                pause(6);
                flapping.hang();
                pause(7);
            }
        });
        scope.spawn(|| {
            // Someone restarts it, and that does not help.
            let first = join("shipping", "shipping-1", &orders, poisoned());
            pause(15);
            drop(first);
            let _second = join("shipping", "shipping-2", &orders, poisoned());
            while !over.load(Relaxed) {
                pause(1);
            }
        });
        let _end = SetOnDrop(&over);
        watch()
    })
}
