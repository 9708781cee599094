//! Flags and subcommands.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::{Command, Question};
use crate::config::settings::{Fate, Kind, SETTINGS, Setting};
use crate::config::{Flags, parse};
use crate::core::findings::FindingKind;
use crate::core::rebalance::Cause;
use crate::core::status::Status;
use crate::report::{GroupQuery, RebalanceQuery, Sort};

pub struct Invocation {
    pub flags: Flags,
    pub file: Option<PathBuf>,
    pub check_only: bool,
    /// `None` for the daemon.
    pub command: Option<Command>,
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
    let find = move |text: String| {
        all.iter()
            .copied()
            .find(|&it| label(it) == text)
            .ok_or("unknown")
    };
    option(name, help)
        .value_parser(PossibleValuesParser::new(all.iter().map(|&it| label(it))).try_map(find))
}

fn flags_for(setting: &'static Setting) -> Vec<Arg> {
    let help = match (setting.fate, setting.default) {
        (Fate::Refused, _) => format!("Not supported: {}", setting.help),
        (_, "" | "false") => setting.help.into(),
        (_, "true") => format!("{} [on; --no-{} turns it off]", setting.help, setting.flag),
        (_, default) => format!("{} [default: {default}]", setting.help),
    };
    let heading = if setting.fate == Fate::Native {
        "Settings"
    } else {
        "From kafka_exporter"
    };
    let flag = Arg::new(setting.flag)
        .long(setting.flag)
        .help(help)
        .help_heading(heading)
        .value_name("VALUE")
        .global(true);
    let flag = flag.hide_short_help(setting.fate != Fate::Native);
    match setting.kind {
        Kind::Text => vec![flag.allow_hyphen_values(setting.flag == "sasl.password")],
        Kind::List | Kind::Pairs => vec![flag.action(ArgAction::Append)],
        Kind::Switch => {
            let name = format!("no-{}", setting.flag);
            let off = Arg::new(&name)
                .long(&name)
                .action(ArgAction::SetTrue)
                .overrides_with(setting.flag)
                .hide(true)
                .global(true);
            vec![
                flag.num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value("true")
                    .value_name("BOOL"),
                off,
            ]
        }
    }
}

fn grammar() -> clap::Command {
    let group = || {
        Arg::new("GROUP")
            .help("The group's exact name")
            .required(true)
    };
    let limit = || option("limit", "Show at most this many").value_parser(value_parser!(usize));
    let command = |name: &'static str, about: &'static str| {
        clap::Command::new(name).about(about).args([
            option("output", "How to print")
                .short('o')
                .value_parser(["table", "json"])
                .default_value("table"),
            option("timeout", "How long to wait while Kafka does not answer")
                .value_parser(|it: &str| parse::duration(1)(it))
                .default_value("15s"),
        ])
    };
    let asking = |name, about| {
        command(name, about).arg(option(
            "url",
            "Ask the lagtail at this URL instead of Kafka",
        ))
    };
    clap::Command::new("lagtail")
        .version(crate::VERSION)
        .about("A Prometheus exporter for Kafka consumer groups. Without a command, it runs the daemon.")
        .after_help("Each setting is also a variable, such as LAGTAIL_KAFKA_SERVER, and a key in the file. A flag beats a variable, which beats the file.")
        .args_override_self(true)
        .arg(option("config.file", "A YAML file of settings").value_parser(value_parser!(PathBuf)).global(true))
        .arg(Arg::new("config.check").long("config.check").help("Check the configuration and exit").action(ArgAction::SetTrue))
        .args(SETTINGS.iter().flat_map(flags_for))
        .subcommand(asking("groups", "List the groups, worst first").args([
            choice("sort", "The order", Sort::ALL, Sort::label),
            option("search", "Part of the name of a group or one of its topics"),
            choice("status", "Only groups with this status", Status::ALL, Status::label),
            choice("finding", "Only groups with this finding", FindingKind::ALL, FindingKind::label),
            option("offsets-partition", "Only groups on this offsets partition").value_parser(value_parser!(i32)),
            limit(),
        ]))
        .subcommand(asking("describe", "Show a group's findings, lag and members").arg(group()))
        .subcommand(asking("rebalances", "Explain recent rebalances, newest first").args([
            group().required(false),
            choice("cause", "Only rebalances with this cause", Cause::ALL, Cause::label),
            limit().default_value("50"),
        ]))
        .subcommand(asking("locate", "Show a group's offsets partition and coordinator").arg(group()))
        .subcommand(command("check", "Try the connection, the login and each right"))
}

fn get<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, name: &str) -> Option<T> {
    matches.try_get_one(name).ok()?.cloned()
}

fn command(name: &str, matches: &ArgMatches) -> Command {
    let (group, limit): (Option<String>, _) = (get(matches, "GROUP"), get(matches, "limit"));
    let question = match name {
        "groups" => Some(Question::Groups(GroupQuery {
            search: get(matches, "search"),
            status: get(matches, "status"),
            finding: get(matches, "finding"),
            offsets_partition: get(matches, "offsets-partition"),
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
    let json = get(matches, "output") == Some("json".to_owned());
    let timeout = get(matches, "timeout").unwrap_or_default();
    Command {
        question,
        json,
        url: get(matches, "url"),
        timeout: crate::clock::duration(timeout),
    }
}

/// Prints help, the version or a usage error and exits, if the arguments call for that.
pub fn parse() -> Invocation {
    let matches = grammar().get_matches();
    let given = |setting: &'static Setting| {
        let items = match get(&matches, &format!("no-{}", setting.flag)) {
            Some(true) => vec!["false".into()],
            _ => matches.get_many(setting.flag)?.cloned().collect(),
        };
        Some((setting.flag, items))
    };
    let variable = std::env::var_os("LAGTAIL_CONFIG_FILE").filter(|path| !path.is_empty());
    Invocation {
        flags: SETTINGS.iter().filter_map(given).collect(),
        file: get(&matches, "config.file").or(variable.map(PathBuf::from)),
        check_only: matches.get_flag("config.check"),
        command: matches
            .subcommand()
            .map(|(name, matches)| command(name, matches)),
    }
}
