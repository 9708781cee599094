//! Passes frames between clients and a server on loopback. Kafka and ZooKeeper both put each
//! frame's length before it.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Takes a frame, and for one of Kafka's replies the API key of its request.
type Rewrite = Box<dyn Fn(&mut [u8], Option<i16>) + Send + Sync>;

/// ZooKeeper's pings are no longer than this.
const PING_BYTES: usize = 8;

pub struct Proxy {
    pub address: String,
    is_cut: AtomicBool,
    requests: AtomicUsize,
    rewrite: Rewrite,
}

impl Proxy {
    pub fn start(
        port: u16,
        server: &str,
        rewrite: impl Fn(&mut [u8], Option<i16>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let proxy = Arc::new(Self {
            address: format!("127.0.0.1:{port}"),
            is_cut: AtomicBool::new(false),
            requests: AtomicUsize::new(0),
            rewrite: Box::new(rewrite),
        });
        let listener = TcpListener::bind(&proxy.address).unwrap();
        let (shared, server) = (proxy.clone(), server.to_owned());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (proxy, server) = (shared.clone(), server.clone());
                std::thread::spawn(move || proxy.connect(&client, &server));
            }
        });
        proxy
    }

    /// As managed services do.
    pub fn hide_the_offsets_topic(frame: &mut [u8]) {
        Self::swap(frame, "__consumer_offsets", "not_for_clients_00");
    }

    /// Both have the same length.
    pub fn swap(frame: &mut [u8], one: &str, other: &str) {
        for start in 0..frame.len() {
            let rest = &mut frame[start..];
            if rest.starts_with(one.as_bytes()) {
                rest[..one.len()].copy_from_slice(other.as_bytes());
            } else if rest.starts_with(other.as_bytes()) {
                rest[..one.len()].copy_from_slice(one.as_bytes());
            }
        }
    }

    /// While it is cut, each connection ends at its next frame.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Relaxed);
    }

    /// All but pings.
    pub fn requests(&self) -> usize {
        self.requests.load(Relaxed)
    }

    fn connect(&self, client: &TcpStream, server: &str) {
        let Ok(server) = &TcpStream::connect(server) else {
            return;
        };
        let keys_by_correlation_id = Mutex::new(BTreeMap::new());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                self.pass(client, server, |request| {
                    self.requests
                        .fetch_add(usize::from(request.len() > PING_BYTES), Relaxed);
                    let key = i16::from_be_bytes([request[0], request[1]]);
                    keys_by_correlation_id
                        .lock()
                        .unwrap()
                        .insert(request[4..8].to_vec(), key);
                    None
                })
            });
            self.pass(server, client, |reply| {
                keys_by_correlation_id.lock().unwrap().remove(&reply[..4])
            });
        });
    }

    fn pass(&self, mut from: &TcpStream, mut to: &TcpStream, note: impl Fn(&[u8]) -> Option<i16>) {
        let mut length = [0; 4];
        while from.read_exact(&mut length).is_ok() && !self.is_cut.load(Relaxed) {
            let mut frame = vec![0; u32::from_be_bytes(length) as usize];
            if from.read_exact(&mut frame).is_err() {
                break;
            }
            let key = note(&frame);
            (self.rewrite)(&mut frame, key);
            if to.write_all(&[&length, &frame[..]].concat()).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both).ok();
        from.shutdown(Shutdown::Both).ok();
    }
}
