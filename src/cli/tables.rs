//! Answers as text for a terminal.

use comfy_table::{Table, presets};

use super::{Answer, printable};
use crate::core::words::list;
use crate::report::{Group, GroupList, RebalanceList, or_dash, span};

pub fn table<R: IntoIterator<Item = impl AsRef<str>>>(
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(rows.into_iter().map(|row| {
        row.into_iter()
            .map(|cell| printable(cell.as_ref()))
            .collect::<Vec<_>>()
    }));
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
        Answer::Location(it) => {
            let row = [
                it.group.clone(),
                it.offsets_partition.to_string(),
                or_dash(it.coordinator),
                or_dash(it.coordinator_address.as_ref()),
            ];
            table(
                &["GROUP", "OFFSETS-PARTITION", "COORDINATOR", "ADDRESS"],
                [row],
            )
        }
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
    let header = [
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
    let rows = all.groups.iter().map(|group| {
        [
            group.name.to_string(),
            or_dash(group.status.map(|status| status.label())),
            span(group.lag_seconds),
            or_dash(group.lag),
            or_dash(group.member_count),
            or_dash(group.state.map(|state| state.label())),
            or_dash(group.commits_per_second.map(|rate| format!("{rate:.1}"))),
            or_dash(group.offsets_partition),
            list(group.findings.iter().map(|it| it.finding.label())),
        ]
    });
    table(&header, rows) + &remainder(all.groups.len(), all.total)
}

fn describe(group: &Group) -> String {
    let summary = &group.summary;
    let mut facts = vec![
        ("Group", summary.name.to_string()),
        ("Status", or_dash(summary.status.map(|it| it.label()))),
    ];
    facts.extend(summary.facts());
    facts.extend((!group.rebalance_waits_for.is_empty()).then(|| {
        (
            "Waits for",
            list(group.rebalance_waits_for.iter().map(|who| who.describe())),
        )
    }));
    let mut text = table(&[], facts.iter().map(|(name, value)| [*name, value]));
    for finding in &summary.findings {
        text += &format!("\n{}\n", finding.finding.label());
        text.extend(
            finding
                .evidence
                .iter()
                .chain([&finding.advice])
                .map(|line| format!("  {}\n", printable(line))),
        );
    }
    for topic in &group.topics {
        text += &format!("\n{}: {}\n", printable(&topic.topic), topic.digest());
        text += &table(
            &["PARTITION", "COMMIT", "END", "LAG", "BEHIND", "OWNER"],
            topic.partitions.iter().map(|it| it.cells()),
        );
    }
    if !group.members.is_empty() {
        let rows = group
            .members
            .iter()
            .map(|member| [member.who.describe()].into_iter().chain(member.duties()));
        text += &format!("\n{}", table(&["MEMBER", "SUBSCRIBES-TO", "OWNS"], rows));
    }
    text
}

fn rebalances(all: &RebalanceList) -> String {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for rebalance in &all.rebalances {
        let mut story = rebalance.story().into_iter();
        let [when, rest @ ..] = rebalance.cells();
        rows.push(
            [when, rebalance.group.to_string()]
                .into_iter()
                .chain(rest)
                .chain(story.next())
                .collect(),
        );
        rows.extend(story.map(|line| [vec![String::new(); 5], vec![line]].concat()));
    }
    table(
        &[
            "WHEN (UTC)",
            "GROUP",
            "GENERATION",
            "CAUSE",
            "TOOK",
            "WHAT HAPPENED",
        ],
        rows,
    ) + &remainder(all.rebalances.len(), all.total)
}
