//! Reads the value of `sasl.jaas.config`: a login module, a flag, its options and a semicolon.

use std::sync::LazyLock;

use regex::Regex;

const OPTION: &str = r#"([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s"';]+))"#;

pub struct LoginModule {
    /// Without its package.
    pub class: String,
    pub options: Vec<(String, String)>,
}

/// The error quotes nothing, since the text holds a password.
pub fn parse(text: &str) -> Result<LoginModule, &'static str> {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        let flag = "(?i:required|requisite|sufficient|optional)";
        let whole = format!(r"^(?:\w+\.)*(?<class>\w+)\s+{flag}(?<options>(?:\s*{OPTION})*)\s*;$");
        Regex::new(&whole).expect("the pattern is valid")
    });
    static EACH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(OPTION).expect("the pattern is valid"));

    let whole = WHOLE.captures(text).ok_or(
        "expected one login module, required, options such as username=\"me\", and a semicolon; a \
         line that goes on must end in a backslash",
    )?;
    let mut options = Vec::new();
    for option in EACH.captures_iter(&whole["options"]) {
        let value = match option.get(2).or(option.get(3)) {
            Some(quoted) => unescape(quoted.as_str()),
            None => option[4].into(),
        };
        options.push((option[1].into(), value));
    }
    Ok(LoginModule {
        class: whole["class"].into(),
        options,
    })
}

fn unescape(quoted: &str) -> String {
    let mut plain = String::new();
    let mut letters = quoted.chars();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            plain.push(letter);
            continue;
        }
        plain.extend(letters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }));
    }
    plain
}
