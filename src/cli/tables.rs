//! Answers as text for a terminal.

use comfy_table::{Table, presets};

use super::{Answer, printable};
use crate::core::humanize::list;
use crate::core::lag::status::Status;
use crate::core::membership::{Identity, State};
use crate::report::{Group, GroupList, Location, RebalanceList, or_dash, span};

pub fn table<R: IntoIterator<Item = impl AsRef<str>>>(
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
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
        "PARTITION",
        "FINDINGS",
    ];
    let has_policies = all
        .groups
        .iter()
        .any(|group| !group.policy_words().is_empty());
    if has_policies {
        header.push("POLICY");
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
    facts.extend(group.facts());
    if !group.rebalance_waits_for.is_empty() {
        let names = group.rebalance_waits_for.iter().map(Identity::describe);
        facts.push(("Waits for", list(names)));
    }
    let mut text = table(&[], facts.iter().map(|(name, value)| [*name, value]));

    for note in group.notes() {
        text += &format!("\n{}\n", note.title);
        for line in note
            .evidence
            .iter()
            .map(String::as_str)
            .chain([note.advice])
        {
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
            [member.who.describe(), subscribes_to, owns, read, written]
        });
        text += "\n";
        text += &table(
            &["MEMBER", "SUBSCRIBES-TO", "OWNS", "READ/S", "WRITTEN/S"],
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
