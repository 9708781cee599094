//! Flags and subcommands.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, value_parser};

use clap_complete::Shell;

use super::settings::flags_for;
use super::wait::Limits;
use super::{Command, Question, Task};
use crate::clock;
use crate::config::{Flags, parse, settings};
use crate::core::base::events::EventKind;
use crate::core::base::time::{Span, WallTime};
use crate::core::frameworks::Framework;
use crate::core::judge::alerts::AlertKind;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::core::members::rebalance::Cause;
use crate::report::{EventQuery, GroupQuery, RebalanceQuery, Sort, TopicQuery};

const ABOUT: &str = "A Prometheus exporter for Kafka consumer groups. Without a command, it runs \
                     the daemon.";
const AFTER_HELP: &str = "Each setting is also a variable, such as LAGTAIL_KAFKA_SERVER, and a key \
                          in the file. A flag beats a variable, which beats the file.";

/// What the command line asks for.
pub struct Invocation {
    pub flags: Flags,
    pub file: Option<PathBuf>,
    pub check_only: bool,
    /// `None` for the daemon.
    pub command: Option<Command>,
}

/// Prints help, the version, completions or a usage error and exits, if the arguments call for
/// that.
pub fn parse() -> Invocation {
    let matches = grammar().get_matches();
    if let Some(shell) = matches
        .subcommand()
        .and_then(|(_, matches)| get::<Shell>(matches, "SHELL"))
    {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut grammar(), "lagtail", &mut script);
        let outcome = super::print(&String::from_utf8_lossy(&script));
        std::process::exit(outcome.is_err().into());
    }

    let mut flags = Flags::new();
    for setting in settings::ALL {
        if get(&matches, &format!("no-{}", setting.flag)) == Some(true) {
            flags.insert(setting.flag, vec!["false".into()]);
        } else if let Some(values) = matches.get_many(setting.flag) {
            flags.insert(setting.flag, values.cloned().collect());
        }
    }

    let file_variable = std::env::var_os("LAGTAIL_CONFIG_FILE").filter(|path| !path.is_empty());
    Invocation {
        flags,
        file: get(&matches, "config.file").or(file_variable.map(PathBuf::from)),
        check_only: matches.get_flag("config.check"),
        command: matches
            .subcommand()
            .map(|(name, matches)| read_command(name, matches)),
    }
}

fn grammar() -> clap::Command {
    let config_file = option("config.file", "A YAML file of settings")
        .value_parser(value_parser!(PathBuf))
        .global(true);
    let config_check = Arg::new("config.check")
        .long("config.check")
        .help("Check the configuration and exit")
        .action(ArgAction::SetTrue);
    clap::Command::new("lagtail")
        .version(crate::VERSION)
        .about(ABOUT)
        .after_help(AFTER_HELP)
        .args_override_self(true)
        .args([config_file, config_check])
        .args(settings::ALL.iter().copied().flat_map(flags_for))
        .subcommands(subcommands())
}

fn subcommands() -> [clap::Command; 10] {
    let group = Arg::new("GROUP")
        .help("The group's exact name")
        .required(true);
    let limit = option("limit", "Show at most this many").value_parser(value_parser!(usize));
    let offset = option("offset", "Pass over this many").value_parser(value_parser!(usize));
    let since = time(
        "since",
        "Only from this time on: RFC 3339, or a duration such as 1h",
    );
    let partition = option("offsets-partition", "Only groups on this offsets partition")
        .value_parser(value_parser!(i32));
    [
        question("groups", "List the groups, worst first").args([
            choice("sort", "The order", Sort::ALL, Sort::label),
            option("search", "Part of the name of a group or one of its topics"),
            choice(
                "status",
                "Only groups with this status",
                Status::ALL,
                Status::label,
            ),
            choice(
                "finding",
                "Only groups with this finding",
                FindingKind::ALL,
                FindingKind::label,
            ),
            choice(
                "framework",
                "Only groups of this framework",
                Framework::ALL,
                Framework::label,
            ),
            choice(
                "alert",
                "Only groups for which this alert is pending or firing",
                AlertKind::ALL,
                AlertKind::label,
            ),
            option("alerting", "Only groups with a firing alert, or with none")
                .num_args(0..=1)
                .default_missing_value("true")
                .value_parser(parse::switch),
            option("topic", "Only groups that read this topic"),
            partition,
            option(
                "label",
                "Only groups with this label: NAME=VALUE, or NAME for any value",
            ),
            option("muted", "Only groups that are muted, or that are not")
                .value_parser(parse::switch),
            limit.clone(),
            offset.clone(),
        ]),
        question("describe", "Show a group's findings, lag and members").arg(group.clone()),
        question("rebalances", "Explain recent rebalances, newest first").args([
            group.clone().required(false),
            choice(
                "cause",
                "Only rebalances with this cause",
                Cause::ALL,
                Cause::label,
            ),
            since.clone(),
            limit.clone().default_value("50"),
        ]),
        question("events", "Show what has changed, newest first").args([
            group.clone().required(false),
            since,
            time("until", "Only up to this time"),
            choice(
                "kind",
                "Only events of this kind",
                EventKind::ALL,
                EventKind::label,
            ),
            option("follow", "Print them oldest first, and then each new one")
                .short('f')
                .action(ArgAction::SetTrue)
                .conflicts_with_all(["until", "offset"]),
            limit.clone(),
            offset.clone(),
        ]),
        question("topics", "List the topics, or the groups that read one").args([
            Arg::new("TOPIC")
                .help("The topic's exact name")
                .conflicts_with_all(["search", "limit", "offset"]),
            option("search", "Part of a topic's name"),
            limit,
            offset,
        ]),
        wait_command().arg(group.clone()),
        subcommand(
            "offsets",
            "Print a group's past offsets, as kafka-consumer-groups takes them",
        )
        .args([
            group.clone(),
            option("at", "The time: RFC 3339, or a duration such as 1h")
                .value_parser(moment)
                .required(true),
        ]),
        question("locate", "Show a group's offsets partition and coordinator").arg(group),
        subcommand("check", "Try the connection, the login and each right"),
        clap::Command::new("completions")
            .about("Print the completions for a shell")
            .arg(
                Arg::new("SHELL")
                    .value_parser(value_parser!(Shell))
                    .required(true),
            ),
    ]
}

fn wait_command() -> clap::Command {
    question("wait", "End with 0 once a group has drained, or with 3")
        .mut_arg("timeout", |timeout| {
            timeout.help("How long to wait").default_value("5m")
        })
        .args([
            option("max-lag", "The lag that may be left")
                .value_parser(value_parser!(i64).range(0..)),
            option("max-seconds", "How far behind it may be, such as 30 or 2m")
                .value_parser(seconds),
        ])
}

/// The flag's name gives a bare number its unit.
fn seconds(text: &str) -> Result<Span, String> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Span::from_secs(seconds.into())),
        Err(_) => parse::duration::<0>(text),
    }
}

fn moment(text: &str) -> Result<WallTime, String> {
    clock::parse_moment(text, clock::now().wall)
}

/// It stays text, since "ago" is by the clock of whoever answers.
fn time(name: &'static str, help: &'static str) -> Arg {
    option(name, help).value_parser(|text: &str| moment(text).map(|_| text.to_owned()))
}

fn subcommand(name: &'static str, about: &'static str) -> clap::Command {
    clap::Command::new(name).about(about).args([
        option("output", "How to print")
            .short('o')
            .value_parser(["table", "json"])
            .default_value("table"),
        option("cluster", "Which of the clusters in the configuration file"),
        option("timeout", "How long to wait while Kafka does not answer")
            .value_parser(parse::duration::<1>)
            .default_value("15s"),
    ])
}

/// A subcommand that a running lagtail can answer too.
fn question(name: &'static str, about: &'static str) -> clap::Command {
    subcommand(name, about).arg(option(
        "url",
        "Ask the lagtail at this URL instead of Kafka",
    ))
}

fn option(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .help(help)
        .value_name("VALUE")
        .display_order(0)
}

fn choice<T: Copy + Send + Sync>(
    name: &'static str,
    help: &'static str,
    all: &'static [T],
    label: fn(T) -> &'static str,
) -> Arg {
    let labels = PossibleValuesParser::new(all.iter().copied().map(label));
    let find = move |text: String| {
        all.iter()
            .copied()
            .find(|&choice| label(choice) == text)
            .ok_or("unknown")
    };
    option(name, help).value_parser(labels.try_map(find))
}

/// `None` if it was not given, or if this command has no such argument.
fn get<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Option<T> {
    matches.try_get_one(name).ok()?.cloned()
}

fn read_command(name: &str, matches: &ArgMatches) -> Command {
    Command {
        task: read_task(name, matches).expect("the grammar requires what each command needs"),
        json: get(matches, "output") == Some("json".to_owned()),
        url: get(matches, "url"),
        cluster: get(matches, "cluster"),
        timeout: get::<Span>(matches, "timeout").unwrap_or_default().into(),
    }
}

fn read_task(name: &str, matches: &ArgMatches) -> Option<Task> {
    let group: Option<String> = get(matches, "GROUP");
    let search = get(matches, "search");
    let since = get(matches, "since");
    let limit = get(matches, "limit");
    let offset = get(matches, "offset");
    let question = match name {
        "groups" => Question::Groups(GroupQuery {
            search,
            status: get(matches, "status"),
            finding: get(matches, "finding"),
            framework: get(matches, "framework"),
            alert: get(matches, "alert"),
            alerting: get(matches, "alerting"),
            topic: get(matches, "topic"),
            offsets_partition: get(matches, "offsets-partition"),
            label: get(matches, "label"),
            muted: get(matches, "muted"),
            sort: get(matches, "sort"),
            limit,
            offset,
        }),
        "describe" => Question::Describe(group?),
        "locate" => Question::Locate(group?),
        "rebalances" => {
            let cause = get(matches, "cause");
            Question::Rebalances(
                group,
                RebalanceQuery {
                    cause,
                    since,
                    limit,
                },
            )
        }
        "topics" => match get(matches, "TOPIC") {
            Some(topic) => Question::Topic(topic),
            None => Question::Topics(TopicQuery {
                search,
                limit,
                offset,
            }),
        },
        "events" => {
            let query = EventQuery {
                since,
                until: get(matches, "until"),
                group,
                kind: get(matches, "kind"),
                label: None,
                limit,
                offset,
            };
            if matches.get_flag("follow") {
                return Some(Task::Follow(query));
            }
            Question::Events(query)
        }
        "wait" => {
            let limits = Limits {
                lag: get(matches, "max-lag"),
                age: get(matches, "max-seconds"),
            };
            return Some(Task::Wait(group?, limits));
        }
        "offsets" => return Some(Task::Offsets(group?, get(matches, "at")?)),
        "check" => return Some(Task::Check),
        _ => return None,
    };
    Some(Task::Ask(question))
}

#[test]
fn the_grammar_is_sound() {
    grammar().debug_assert();
}
