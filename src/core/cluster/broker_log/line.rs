//! Reads one line of a broker's log, as Kafka 3.9 to 4.4 word it.
//!
//! The layout around a message is the operator's. Every message of interest follows the
//! coordinator's tag, so it is looked for only after a line's first tag: any client's text is
//! later.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Event, Exit};

const TAG: &str = "[GroupCoordinator ";
const LONGEST_REASON: usize = 300;

/// What a message says.
#[derive(Clone, Copy)]
enum Meaning {
    Exit(Exit),
    /// The client's reason says which exit it was.
    Leave,
    MembersThatDidNotRejoin,
    Start,
}

const MESSAGES: [(Meaning, &str); 9] = [
    (
        Meaning::Start,
        concat!(
            r"Preparing to rebalance group (?<group>.*?) in state \w+ with old generation ",
            r"(?<generation>\d+) (\(__consumer_offsets-\d+\) )?\(reason: (?<reason>.*)",
        ),
    ),
    (
        Meaning::Leave,
        concat!(
            r"\[Group(Id)? (?<group>.*?)\] (Dynamic |Static )?[Mm]ember (?<member>.*?)",
            r"( with instance id .*?)? has left group through explicit `LeaveGroup` request; ",
            r"client reason: (?<reason>.*)",
        ),
    ),
    (
        Meaning::Leave,
        concat!(
            r"Member MemberMetadata\(memberId=(?<member>.*?), groupInstanceId=.*?\) has left ",
            r"group (?<group>.*?) through explicit `LeaveGroup`; client reason: (?<reason>.*)",
        ),
    ),
    (
        Meaning::Exit(Exit::SessionExpired),
        r"Member (?<member>.*?) in group (?<group>.*?) has failed, removing it from the group",
    ),
    (
        Meaning::Exit(Exit::Left),
        concat!(
            r"\[GroupId (?<group>.*?)\](\[MemberId .*?\])? (Static )?[Mm]ember (?<member>\S+)",
            r"( with instance id .*?)? left the (consumer|share|streams) group\.",
        ),
    ),
    (
        Meaning::Exit(Exit::SessionExpired),
        concat!(
            r"\[GroupId (?<group>.*?)\] (Streams m|M)ember (?<member>.*?) fenced from the group ",
            r"because the member session expired",
        ),
    ),
    (
        Meaning::Exit(Exit::HeldUpARebalance),
        concat!(
            r"\[GroupId (?<group>.*?)\] (Streams m|M)ember (?<member>.*?) fenced from the group ",
            r"because it failed to transition",
        ),
    ),
    (
        Meaning::MembersThatDidNotRejoin,
        r"Group (?<group>.*?) removed dynamic members who haven't joined: \[(?<members>.*?)\]",
    ),
    (
        Meaning::MembersThatDidNotRejoin,
        concat!(
            r"Group (?<group>.*?) removed dynamic members who haven't joined: ",
            r"\w*Set\((?<members>.*?)\)",
        ),
    ),
];

static PATTERNS: LazyLock<Vec<(Meaning, Regex)>> = LazyLock::new(|| {
    let compile = |(meaning, message)| {
        let pattern = Regex::new(&format!(r"^[^\]]*\]:? {message}"));
        (meaning, pattern.expect("the patterns are valid"))
    };
    MESSAGES.map(compile).into()
});

/// Empty for any line that is not known.
pub fn parse(line: &str) -> Vec<Event> {
    let Some((_, tagged)) = line.split_once(TAG) else {
        return Vec::new();
    };
    PATTERNS
        .iter()
        .find_map(|(meaning, pattern)| Some(events(*meaning, &pattern.captures(tagged)?)))
        .unwrap_or_default()
}

fn events(meaning: Meaning, parts: &Captures) -> Vec<Event> {
    let exit = |member_id: &str, exit| Event::Exit {
        group: parts["group"].into(),
        member_id: member_id.into(),
        exit,
    };
    match meaning {
        Meaning::Exit(how) => vec![exit(&parts["member"], how)],
        Meaning::Leave => vec![exit(&parts["member"], exit_for(&parts["reason"]))],
        Meaning::MembersThatDidNotRejoin => parts["members"]
            .split(", ")
            .map(|member_id| exit(member_id, Exit::HeldUpARebalance))
            .collect(),
        Meaning::Start => {
            let start = parts["generation"]
                .parse()
                .map(|from_generation| Event::Start {
                    group: parts["group"].into(),
                    from_generation,
                    reason: up_to_the_closing_bracket(&parts["reason"]).into(),
                });
            Vec::from_iter(start)
        }
    }
}

fn exit_for(client_reason: &str) -> Exit {
    let is_closing = ["the consumer is being closed", "the consumer unsubscribed"];
    if client_reason.starts_with("consumer poll timeout has expired") {
        Exit::PollTimeout
    } else if is_closing
        .iter()
        .any(|words| client_reason.starts_with(words))
    {
        Exit::Closed
    } else {
        Exit::Left
    }
}

/// The layout may put more brackets after the message.
fn up_to_the_closing_bracket(text: &str) -> String {
    let mut depth = 1;
    let is_inside = |letter: &char| {
        match letter {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        depth > 0
    };
    text.chars()
        .take_while(is_inside)
        .take(LONGEST_REASON)
        .collect()
}
