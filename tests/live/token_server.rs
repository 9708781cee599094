//! Stands in for a server that gives out tokens, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};

use crate::secured::pem;

pub struct Request {
    /// The request line, and then each header.
    head: Vec<String>,
    pub body: String,
}

impl Request {
    /// As in `GET /token?scope=all`.
    pub fn line(&self) -> &str {
        self.head[0].trim_end_matches(" HTTP/1.1")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .iter()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

type Reply = (u16, String);

/// Returns its host and port.
pub fn serve(answer: impl Fn(&Request) -> Reply + Send + 'static) -> String {
    listen(None, answer)
}

/// Its certificate is the brokers'.
pub fn serve_with_tls(answer: impl Fn(&Request) -> Reply + Send + 'static) -> String {
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    tls.set_certificate_chain_file(pem("chain.crt")).unwrap();
    tls.set_private_key_file(pem("server.key"), SslFiletype::PEM)
        .unwrap();
    listen(Some(tls.build()), answer)
}

fn listen(tls: Option<SslAcceptor>, answer: impl Fn(&Request) -> Reply + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            match &tls {
                Some(tls) => tls.accept(socket).ok().and_then(|it| converse(it, &answer)),
                None => converse(socket, &answer),
            };
        }
    });
    address
}

fn converse(stream: impl Read + Write, answer: impl Fn(&Request) -> Reply) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let lines = (&mut stream).lines().map_while(Result::ok);
    let mut request = Request {
        head: lines.take_while(|line| !line.is_empty()).collect(),
        body: String::new(),
    };
    request.head.first()?;
    let length = request
        .header("content-length")
        .unwrap_or("0")
        .parse()
        .ok()?;
    (&mut stream)
        .take(length)
        .read_to_string(&mut request.body)
        .ok()?;
    let (status, body) = answer(&request);
    let head = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}",
        body.len()
    );
    write!(stream.get_mut(), "{head}\r\n\r\n{body}").ok()
}
