//! The page, in Chromium. Screenshots are left in target/screenshots.

use std::process::Command;

use crate::support::*;

fn chromium(arguments: &[&str], url: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--hide-scrollbars",
        "--window-size=1180,900",
    ]);
    chromium
        .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .arg(format!("--user-data-dir={}", scratch().display()));
    // Chromium refuses to use its sandbox as root.
    chromium.args(is_root().then_some("--no-sandbox"));
    output(chromium.args(arguments).arg(url))
}

/// Returns the red value of the top left pixel.
fn screenshot(name: &str, dark: bool, url: &str) -> u8 {
    let file = repository().join(format!("target/screenshots/{name}.png"));
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    chromium(
        &[
            &format!("--screenshot={}", file.display()),
            &format!("--blink-settings=preferredColorScheme={}", u8::from(!dark)),
        ],
        url,
    );
    let mut image = png::Decoder::new(std::io::Cursor::new(std::fs::read(file).unwrap()))
        .read_info()
        .unwrap();
    image.next_row().unwrap().unwrap().data()[0]
}

#[test]
fn shows_the_worst_first_and_keeps_names_as_text() {
    let _turn = heavy();
    let kafka = shared();
    let hostile = "page-<img src=x onerror=alert(1)>";
    let lagtail = watch(
        kafka,
        "page",
        &[
            "--findings.hold=1s",
            "--findings.flapping-departures=1",
            "--refresh.offsets=1s",
        ],
    );
    stage::with_demo_groups(kafka, "page-", || {
        kafka.commit(hostile, "page-invoices", 0, 500);
        lagtail.shows("finding", &["member_flapping"], 1);
        let group = format!("{}/groups/page-billing", lagtail.url);
        assert_has(
            chromium(&["--dump-dom"], &group),
            &[
                "member_flapping",
                "billing-1 on 127.0.0.1",
                "class=\"timeline\"",
                "<circle",
                "<polyline",
            ],
        );
        assert_eq!(
            [
                screenshot("group-light", false, &group),
                screenshot("group-dark", true, &group)
            ],
            [0xff, 0x12]
        );
        let found = chromium(&["--dump-dom"], &format!("{}/?search=%3Cimg", lagtail.url));
        let link = found
            .split("href=\"groups/")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        for page in [
            chromium(&["--dump-dom"], &format!("{}/groups/{link}", lagtail.url)),
            found.clone(),
        ] {
            assert_has(
                &page,
                &["<bdi>page-&lt;img src=x onerror=alert(1)&gt;</bdi>"],
            );
            assert!(
                !page.contains("<img src") && !page.contains("<script") && !page.contains("//")
            );
        }

        load::in_parallel(&kafka.bootstrap, 0..2000, |it, group| {
            it.commit(&format!("page-idle-{group}"), "page-invoices", 0..1, |_| {
                500
            })
        });
        until(
            || lagtail.api("groups?limit=0")["total"].take(),
            |total| *total == 2008,
        );
        let all = chromium(&["--dump-dom"], &format!("{}/?limit=2008", lagtail.url));
        assert_eq!(all.matches("href=\"groups/").count(), 2008);
        assert!(
            all.find("page-archiver") < all.find("page-idle")
                && all.find("page-notifier") < all.find("page-idle")
        );
        assert_eq!(
            [
                screenshot("list-light", false, &lagtail.url),
                screenshot("list-dark", true, &lagtail.url)
            ],
            [0xff, 0x12]
        );
    });
    load::Connection::new(&kafka.bootstrap)
        .delete_groups((0..2000).map(|group| format!("page-idle-{group}")));
}
