//! What the frameworks do, and when. SpringListeners.java and FlinkJobs.java keep their own times.

use std::collections::BTreeSet;

use harness::{
    ConnectWorker, Driver, Jobs, Kafka, LATEST, Member, Process, Prometheus, Spec, Value, json,
    tools,
};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::clock;
use crate::core::base::time::{Now, Span};
use crate::simulator::field::real::{sleep_until, start_lagtail};
use crate::simulator::field::recording::Recording;
use crate::simulator::field::script::at;
use crate::simulator::truth::Truth;

pub const LENGTH: Span = Span::from_mins(22);

/// Also returns each alert that Prometheus fired, after the group, connector or topic that it is about.
pub fn run() -> (Recording, BTreeSet<(String, String)>) {
    let kafka = Kafka::start(Spec {
        default_timings: true,
        ..Spec::default()
    });
    let _traffic = create_topics(&kafka);
    let workers = [(); 2].map(|()| ConnectWorker::start(&kafka, "connect"));
    let (mut flink, streams) = (tools::flink(), Driver::start());

    let began = clock::now();
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let jobs = Jobs::from([(
        "lagtail".into(),
        vec![listener.local_addr().unwrap().to_string()],
    )]);
    let prometheus = Prometheus::start(&jobs, "15s");
    let store = start_lagtail(&kafka, &runtime, listener);

    let _flink = Process::start(flink.args(["FlinkJobs", &kafka.bootstrap]));
    let bootstrap = format!("-Dbootstrap={}", kafka.bootstrap);
    let _spring = Process::start(tools::java(LATEST).args([&bootstrap, "SpringListeners"]));
    let stage = Stage {
        kafka: &kafka,
        streams: &streams,
        began,
    };
    let (_workers, instances) = std::thread::scope(|scope| {
        let connect = scope.spawn(|| stage.run_connect(workers));
        let scripts = STREAMS.map(|script| scope.spawn(move || script(&stage)));
        (
            connect.join().unwrap(),
            scripts.map(|it| it.join().unwrap()),
        )
    });
    stage.wait_until(LENGTH);

    let recording = Recording {
        began,
        calls: store.finish_recording(),
        truth: Truth::default(),
    };
    let fired = fired_alerts(&prometheus);
    // Closing one that is still restoring would wait for that.
    drop(streams);
    drop(instances);
    (recording, fired)
}

fn create_topics(kafka: &Kafka) -> Vec<Member> {
    let mut written = vec![("orders", 4), ("ledger", 1)];
    for topic in ["mails", "texts", "faxes", "refunds", "invoices"] {
        written.push((topic, 1));
        kafka.create_topic(&format!("{topic}-retry"), 1);
        kafka.create_topic(&format!("{topic}-dlt"), 1);
    }
    let write_to = |(topic, partitions)| {
        kafka.create_topic(topic, partitions);
        kafka.trickle(topic, 1000)
    };
    written.into_iter().map(write_to).collect()
}

fn fired_alerts(prometheus: &Prometheus) -> BTreeSet<(String, String)> {
    let query = r#"last_over_time(ALERTS{alertstate="firing"}[1h])"#;
    let read = |(labels, _): (Value, f64)| {
        let subjects = ["consumergroup", "connector", "topic", "job"];
        let subject = subjects.iter().find_map(|name| labels[name].as_str());
        let alert = labels["alertname"].as_str().unwrap();
        (subject.unwrap_or_default().into(), alert.into())
    };
    prometheus
        .query(query)
        .unwrap()
        .into_iter()
        .map(read)
        .collect()
}

#[derive(Clone, Copy)]
struct Stage<'a> {
    kafka: &'a Kafka,
    streams: &'a Driver,
    began: Now,
}

/// Each returns the instances that are left running.
const STREAMS: [fn(&Stage) -> Vec<Member>; 10] = [
    // With one partition, the second instance has only a standby task.
    |stage| {
        let options = json!({"num.standby.replicas": 1});
        Vec::from([(); 2].map(|()| stage.start_on("ledger", "streams-standby", options.clone())))
    },
    |stage| vec![stage.start("streams-spare", json!({"num.stream.threads": 6}))],
    |stage| {
        let options =
            json!({"acceptable.recovery.lag": 10, "probing.rebalance.interval.ms": 60_000});
        let first = stage.start("streams-scaled", options.clone());
        stage.wait_until(at(4, 0));
        let more = [(); 2].map(|()| stage.start("streams-scaled", options.clone()));
        stage.wait_until(at(14, 0));
        drop(more);
        vec![first]
    },
    |stage| stage.roll("streams-rolled", "classic"),
    |stage| stage.roll("streams-rolled-1071", "streams"),
    |stage| stage.restart_and_restore("streams-restored", at(7, 0)),
    |stage| stage.restart_and_restore("streams-never-restored", LENGTH),
    |stage| {
        vec![stage.start(
            "streams-dead-first",
            json!({"poison": {"partition": 1, "offset": 0}}),
        )]
    },
    // As Kubernetes would, something starts each instance again.
    |stage| {
        let options = json!({"poison": {"partition": 1, "offset": 170}});
        let start = || [(); 2].map(|()| stage.start("streams-poisoned", options.clone()));
        let mut instances = start();
        for minute in (4..22).step_by(2) {
            stage.wait_until(at(minute, 0));
            drop(instances);
            instances = start();
        }
        instances.into()
    },
    |stage| {
        let _instance = stage.start("streams-closed", json!({}));
        stage.wait_until(at(5, 0));
        Vec::new()
    },
];

impl Stage<'_> {
    fn wait_until(&self, time: Span) {
        sleep_until(self.began.instant + time);
    }

    fn start(&self, application: &str, options: Value) -> Member {
        self.start_on("orders", application, options)
    }

    fn start_on(&self, topic: &str, application: &str, mut options: Value) -> Member {
        options["kind"] = "stateful".into();
        options["defaultTimings"] = true.into();
        self.streams
            .join(self.kafka, application, "", &[topic], options)
    }

    /// Replaces three instances, one after another.
    fn roll(&self, application: &str, protocol: &str) -> Vec<Member> {
        let start = || self.start(application, json!({"group.protocol": protocol}));
        let mut instances = Vec::from([(); 3].map(|()| start()));
        for step in 0..3 {
            self.wait_until(at(8, 0) + at(0, 50) * step);
            drop(instances.remove(0));
            instances.push(start());
        }
        instances
    }

    fn restart_and_restore(&self, application: &str, length: Span) -> Vec<Member> {
        let first = self.start(application, json!({}));
        self.wait_until(at(2, 0));
        drop(first);
        vec![self.start(application, json!({"restoreMillis": length.as_millis()}))]
    }

    /// Each new connector rebalances the workers, and so does the restart of one.
    fn run_connect(&self, mut workers: [ConnectWorker; 2]) -> [ConnectWorker; 2] {
        let [first, second] = &mut workers;
        let in_five_minutes = (self.began.wall + at(5, 0)).unix_millis();
        for (name, tasks, settings) in [
            ("plain", 2, json!({})),
            ("rotating", 1, json!({"rotate.ms": 600_000})),
            ("never-rotating", 1, json!({"rotate.ms": 36_000_000})),
            ("paused", 1, json!({})),
            ("left-paused", 1, json!({})),
            ("shrunk", 2, json!({})),
            ("deleted", 1, json!({})),
            (
                "half-failed",
                2,
                json!({"failing.task": 1, "fails.at": in_five_minutes}),
            ),
        ] {
            first.put_sink(name, "orders", tasks, settings);
        }
        self.wait_until(at(1, 0));
        second.restart();

        let order = |method, path| first.call(method, path, &json!({}));
        self.wait_until(at(4, 0));
        first.put_sink("failed-first", "orders", 1, json!({"failing.task": 0}));
        order("PUT", "/connectors/paused/pause");
        order("PUT", "/connectors/left-paused/pause");
        self.wait_until(at(6, 0));
        first.put_sink("shrunk", "orders", 1, json!({}));
        order("DELETE", "/connectors/deleted");
        self.wait_until(at(8, 0));
        order("PUT", "/connectors/paused/resume");
        workers
    }
}
