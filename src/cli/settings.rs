//! The flags that stand for settings.

use clap::{Arg, ArgAction};

use crate::config::setting::{Compatibility, Declaration, Syntax};

pub fn flags_for(setting: &Declaration) -> Vec<Arg> {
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
