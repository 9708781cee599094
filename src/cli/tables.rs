//! Answers as text for a terminal.

use comfy_table::{ContentArrangement, Table, presets};

use super::{Answer, printable};
use crate::core::base::humanize::list;
use crate::core::judge::status::Status;
use crate::core::record::member::{Identity, State};
use crate::report::{
    Alert, EventList, Group, GroupList, Location, RebalanceList, TopicDetail, TopicList,
    TopicSummary, or_dash, span, to_the_second,
};

pub fn table<R: IntoIterator<Item = impl AsRef<str>>>(
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    // On a terminal, long cells wrap. In a pipe, each row stays one line.
    table.set_content_arrangement(ContentArrangement::Dynamic);
    if !header.is_empty() {
        table.set_header(header);
    }
    for row in rows {
        let cells: Vec<_> = row
            .into_iter()
            .map(|cell| printable(cell.as_ref()))
            .collect();
        table.add_row(cells);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

pub(super) fn draw(answer: &Answer) -> String {
    match answer {
        Answer::Groups(list) => groups(list),
        Answer::Group(group) => describe(group),
        Answer::Rebalances(list) => rebalances(list),
        Answer::Location(place) => location(place),
        Answer::Events(list) => events(list),
        Answer::Topics(list) => topics(list),
        Answer::Topic(detail) => topic(detail),
    }
}

fn remainder(shown: usize, total: usize) -> String {
    if shown < total {
        format!("\n{shown} of {total}; raise --limit for more\n")
    } else {
        String::new()
    }
}

fn groups(all: &GroupList) -> String {
    let mut header = vec![
        "GROUP",
        "STATUS",
        "BEHIND",
        "LAG",
        "MEMBERS",
        "STATE",
        "COMMITS/S",
        "OFFSETS-PARTITION",
        "FINDINGS",
    ];
    let has_policies = all
        .groups
        .iter()
        .any(|group| !group.policy_words().is_empty());
    if has_policies {
        header.push("POLICY");
    }
    let has_alerts = all.groups.iter().any(|group| !group.alerts.is_empty());
    if has_alerts {
        header.push("ALERTS");
    }
    let rows = all.groups.iter().map(|group| {
        let mut row = vec![
            group.name.to_string(),
            or_dash(group.status.map(Status::label)),
            span(group.lag_seconds),
            or_dash(group.lag),
            or_dash(group.member_count),
            or_dash(group.state.map(State::label)),
            or_dash(group.commits_per_second.map(|rate| format!("{rate:.1}"))),
            or_dash(group.offsets_partition),
            list(group.findings.iter().map(|finding| finding.finding.label())),
        ];
        if has_policies {
            row.push(group.policy_words().join(", "));
        }
        if has_alerts {
            row.push(list(group.alerts.iter().map(Alert::in_short)));
        }
        row
    });
    table(&header, rows) + &remainder(all.groups.len(), all.total)
}

fn describe(group: &Group) -> String {
    let summary = &group.summary;
    let mut facts = vec![
        ("Group", summary.name.to_string()),
        ("Status", or_dash(summary.status.map(Status::label))),
    ];
    facts.extend(summary.alerts.iter().map(|it| ("Alert", it.in_words())));
    facts.extend(group.facts());
    if !group.rebalance_waits_for.is_empty() {
        let names = group.rebalance_waits_for.iter().map(Identity::describe);
        facts.push(("Waits for", list(names)));
    }
    let mut text = table(&[], facts.iter().map(|(name, value)| [*name, value]));

    for note in group.notes() {
        text += &format!("\n{}\n", note.title);
        for line in note.evidence.into_iter().chain(note.advice) {
            text += &format!("  {}\n", printable(line));
        }
    }

    for topic in &group.topics {
        text += &format!("\n{}: {}\n", printable(&topic.topic), topic.digest());
        let rows = topic.partitions.iter().map(|partition| partition.cells());
        text += &table(
            &[
                "PARTITION",
                "COMMIT",
                "END",
                "LAG",
                "BEHIND",
                "READ/S",
                "WRITTEN/S",
                "OWNER",
            ],
            rows,
        );
    }

    if !group.members.is_empty() {
        let rows = group.members.iter().map(|member| {
            let [subscribes_to, owns] = member.duties();
            let [read, written] = member.throughput.cells();
            let behind = span(member.lag_seconds);
            [
                member.who.describe(),
                subscribes_to,
                owns,
                or_dash(member.lag),
                behind,
                read,
                written,
            ]
        });
        text += "\n";
        text += &table(
            &[
                "MEMBER",
                "SUBSCRIBES-TO",
                "OWNS",
                "LAG",
                "BEHIND",
                "READ/S",
                "WRITTEN/S",
            ],
            rows,
        );
    }
    text
}

fn rebalances(all: &RebalanceList) -> String {
    let mut rows = Vec::new();
    for rebalance in &all.rebalances {
        let [when, generation, cause, took] = rebalance.cells();
        let mut story = rebalance.story().into_iter();
        let mut first_row = vec![when, rebalance.group.to_string(), generation, cause, took];
        first_row.extend(story.next());
        rows.push(first_row);
        for line in story {
            let mut row = vec![String::new(); 5];
            row.push(line);
            rows.push(row);
        }
    }
    let header = [
        "WHEN (UTC)",
        "GROUP",
        "GENERATION",
        "CAUSE",
        "TOOK",
        "WHAT HAPPENED",
    ];
    table(&header, rows) + &remainder(all.rebalances.len(), all.total)
}

fn next_page(offset: Option<usize>) -> String {
    offset.map_or(String::new(), |offset| {
        format!("\nThere are more; go on with --offset {offset}\n")
    })
}

fn events(all: &EventList) -> String {
    let rows = all.events.iter().map(|event| {
        [
            to_the_second(&event.at),
            or_dash(event.group.as_ref()),
            event.kind_in_words(),
            event.summary.clone(),
        ]
    });
    let mut text = table(&["WHEN (UTC)", "GROUP", "KIND", "WHAT HAPPENED"], rows)
        + &next_page(all.next_offset);
    if let Some(problem) = &all.history_problem {
        text += &format!("\nOlder events may be missing: {}\n", printable(problem));
    }
    text
}

fn topics(all: &TopicList) -> String {
    let header = [
        "TOPIC",
        "PARTITIONS",
        "WRITTEN/S",
        "RETENTION",
        "GROUPS",
        "FURTHEST-BEHIND",
    ];
    let rows = all
        .topics
        .iter()
        .map(|topic| [topic.topic.to_string()].into_iter().chain(topic.cells()));
    table(&header, rows) + &next_page(all.next_offset)
}

fn topic(detail: &TopicDetail) -> String {
    let cells = detail.summary.cells();
    let facts = TopicSummary::TITLES
        .into_iter()
        .zip(&cells)
        .map(|(name, value)| [name, value]);
    let rows = detail.groups.iter().map(|reader| {
        let status = or_dash(reader.status.map(Status::label));
        [reader.group.to_string(), status]
            .into_iter()
            .chain(reader.cells())
    });
    let header = ["GROUP", "STATUS", "BEHIND", "LAG", "LOST", "SAFE-FOR"];
    format!("{}\n{}", table(&[], facts), table(&header, rows))
}

fn location(location: &Location) -> String {
    let row = [
        location.group.clone(),
        location.offsets_partition.to_string(),
        or_dash(location.coordinator),
        or_dash(location.coordinator_address.as_ref()),
    ];
    table(
        &["GROUP", "OFFSETS-PARTITION", "COORDINATOR", "ADDRESS"],
        [row],
    )
}
