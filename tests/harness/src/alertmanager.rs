//! A real Alertmanager, and the webhook that it notifies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::{Process, Value, eventually, free_port, get, json, scratch};

pub struct Alertmanager {
    pub address: String,
    notifications: Arc<Mutex<Vec<Value>>>,
    _process: Process,
}

impl Alertmanager {
    /// Alerts with this `team` go to the receiver of that name, and the rest to "default".
    pub fn routing(team: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let webhook = format!("http://{}/", listener.local_addr().unwrap());
        let notifications = Arc::new(Mutex::new(Vec::new()));
        let received = notifications.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let notification = receive(connection);
                received.lock().unwrap().push(notification);
            }
        });

        let receiver = |name| json!({"name": name, "webhook_configs": [{"url": webhook}]});
        let config = json!({
            "route": {
                "receiver": "default",
                // Each alert is notified by itself, so that none hides in another's group.
                "group_by": ["..."],
                "group_wait": "0s",
                "group_interval": "1s",
                "routes": [{"matchers": [format!("team={team}")], "receiver": team}],
            },
            "receivers": [receiver("default"), receiver(team)],
        });
        let folder = scratch();
        std::fs::write(folder.join("alertmanager.yml"), config.to_string()).unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new("prometheus-alertmanager");
        command.current_dir(folder).args([
            "--config.file=alertmanager.yml",
            "--storage.path=data",
            "--cluster.listen-address=",
            &format!("--web.listen-address={address}"),
        ]);
        let process = Process::start(command.env("NO_PROXY", "*"));
        eventually(|| get(&format!("http://{address}/-/ready")).map_err(|_| process.log()));
        Self {
            address,
            notifications,
            _process: process,
        }
    }

    /// Oldest first.
    pub fn notifications(&self) -> Vec<Value> {
        self.notifications.lock().unwrap().clone()
    }
}

fn receive(mut connection: TcpStream) -> Value {
    let mut reader = BufReader::new(&connection);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: "));
    let body = reader.take(length.unwrap().parse().unwrap());
    let notification = serde_json::from_reader(body).unwrap();
    connection
        .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        .unwrap();
    notification
}
