//! Flags and subcommands.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::{Command, Question};
use crate::config::setting::{Compatibility, Declaration, Syntax};
use crate::config::{Flags, parse, settings};
use crate::core::findings::FindingKind;
use crate::core::lag::status::Status;
use crate::core::rebalance::Cause;
use crate::core::time::Span;
use crate::report::{GroupQuery, RebalanceQuery, Sort};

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

/// Prints help, the version or a usage error and exits, if the arguments call for that.
pub fn parse() -> Invocation {
    let matches = grammar().get_matches();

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

fn subcommands() -> [clap::Command; 5] {
    let group = Arg::new("GROUP")
        .help("The group's exact name")
        .required(true);
    let limit = option("limit", "Show at most this many").value_parser(value_parser!(usize));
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
            partition,
            option(
                "label",
                "Only groups with this label: NAME=VALUE, or NAME for any value",
            ),
            option("muted", "Only groups that are muted, or that are not")
                .value_parser(parse::switch),
            limit.clone(),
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
            limit.default_value("50"),
        ]),
        question("locate", "Show a group's offsets partition and coordinator").arg(group),
        subcommand("check", "Try the connection, the login and each right"),
    ]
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

fn flags_for(setting: &Declaration) -> Vec<Arg> {
    let is_native = setting.compatibility == Compatibility::Native;
    let flag = Arg::new(setting.flag)
        .long(setting.flag)
        .visible_aliases(setting.alias)
        .help(help_for(setting))
        .help_heading(if is_native {
            "Settings"
        } else {
            "From kafka_exporter"
        })
        .hide_short_help(!is_native)
        .value_name("VALUE")
        .global(true);

    match setting.syntax {
        Syntax::Text => {
            vec![flag.allow_hyphen_values(setting.flag.ends_with("password"))]
        }
        Syntax::List | Syntax::Pairs => vec![flag.action(ArgAction::Append)],
        Syntax::Switch => {
            let on = flag
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .value_name("BOOL");
            let name = format!("no-{}", setting.flag);
            let off = Arg::new(&name)
                .long(&name)
                .action(ArgAction::SetTrue)
                .overrides_with(setting.flag)
                .hide(true)
                .global(true);
            vec![on, off]
        }
    }
}

fn help_for(setting: &Declaration) -> String {
    let Declaration { flag, help, .. } = *setting;
    if setting.compatibility == Compatibility::Refused {
        return format!("Not supported: {help}");
    }
    match setting.default {
        "" | "false" => help.into(),
        "true" => format!("{help} [on; --no-{flag} turns it off]"),
        default => format!("{help} [default: {default}]"),
    }
}

/// `None` if it was not given, or if this command has no such argument.
fn get<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Option<T> {
    matches.try_get_one(name).ok()?.cloned()
}

fn read_command(name: &str, matches: &ArgMatches) -> Command {
    let group: Option<String> = get(matches, "GROUP");
    let limit = get(matches, "limit");
    let question = match name {
        "groups" => Some(Question::Groups(GroupQuery {
            search: get(matches, "search"),
            status: get(matches, "status"),
            finding: get(matches, "finding"),
            offsets_partition: get(matches, "offsets-partition"),
            label: get(matches, "label"),
            muted: get(matches, "muted"),
            sort: get(matches, "sort"),
            limit,
        })),
        "describe" => group.map(Question::Describe),
        "locate" => group.map(Question::Locate),
        "rebalances" => Some(Question::Rebalances(
            group,
            RebalanceQuery {
                cause: get(matches, "cause"),
                limit,
            },
        )),
        _ => None,
    };
    Command {
        question,
        json: get(matches, "output") == Some("json".to_owned()),
        url: get(matches, "url"),
        cluster: get(matches, "cluster"),
        timeout: get::<Span>(matches, "timeout").unwrap_or_default().into(),
    }
}
