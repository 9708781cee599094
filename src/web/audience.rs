//! Decides, for each request, whether its reply may show the hosts of Kafka's clients.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{Version, header};

use crate::hosts::{Hosts, ShowHosts};

/// A header whose name begins so was added by a proxy, or by a service mesh.
const FORWARDED: [&str; 7] = [
    "forwarded",
    "via",
    "x-forwarded-",
    "x-real-ip",
    "x-envoy-",
    "l5d-",
    "x-original-",
];

/// Where a connection comes from.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

#[derive(Clone, Copy)]
pub struct LoggedIn(pub bool);

#[derive(Clone)]
pub struct Audience {
    pub show_hosts: ShowHosts,
    pub aliases: Hosts,
}

/// Gives the request its `Hosts`.
pub async fn choose(State(audience): State<Audience>, mut request: Request) -> Request {
    let is_logged_in = request.extensions().get().is_some_and(|&LoggedIn(is)| is);
    let hosts = match audience.show_hosts {
        ShowHosts::Always => Hosts::default(),
        ShowHosts::Auto if is_logged_in || is_local(&request) => Hosts::default(),
        _ => audience.aliases,
    };
    request.extensions_mut().insert(hosts);
    request
}

/// A proxy on this machine gives itself away by a header of its own, by the host that its client
/// asked for, or, as nginx does by default, by speaking HTTP/1.0.
fn is_local(request: &Request) -> bool {
    let headers = request.headers();
    let is_from_here = request
        .extensions()
        .get()
        .is_some_and(|&Peer(address)| is_localhost(address));
    let in_the_header = || Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok();
    let asks_for_here = request
        .uri()
        .authority()
        .cloned()
        .or_else(in_the_header)
        .is_some_and(|it| {
            it.host() == "localhost"
                || it
                    .host()
                    .trim_matches(['[', ']'])
                    .parse()
                    .is_ok_and(is_localhost)
        });
    let is_forwarded = headers
        .keys()
        .any(|name| FORWARDED.iter().any(|it| name.as_str().starts_with(it)));
    is_from_here && asks_for_here && !is_forwarded && request.version() >= Version::HTTP_11
}

/// Not all of loopback, since Istio forwards from 127.0.0.6.
fn is_localhost(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST
}

#[test]
fn only_a_direct_request_from_this_machine_is_local() {
    let request = |peer: &str, host| {
        let peer = Peer(peer.parse().unwrap());
        Request::builder()
            .extension(peer)
            .header(header::HOST, host)
    };
    let is = |request: http::request::Builder| is_local(&request.body(Default::default()).unwrap());
    assert!(is(request("127.0.0.1", "localhost:9308")));
    assert!(is(request("::ffff:127.0.0.1", "127.0.0.1:9308")));
    assert!(is(request("::1", "[::1]:9308")));

    assert!(!is(request("10.0.0.1", "localhost")));
    assert!(!is(request("127.0.0.6", "localhost")));
    assert!(!is(request("127.0.0.1", "lagtail.example.com")));
    assert!(!is(
        request("127.0.0.1", "localhost").version(Version::HTTP_10)
    ));
    for name in [
        "Forwarded",
        "X-Forwarded-For",
        "X-Forwarded-Proto",
        "X-Real-IP",
        "Via",
    ] {
        assert!(!is(
            request("127.0.0.1", "localhost").header(name, "127.0.0.1")
        ));
    }
}
