//! Rewrites a regular expression of Go's so that the regex crate reads it the same way.
//! kafka_exporter's filters are Go's.

use std::sync::LazyLock;

use regex::{Regex, escape};

/// The next piece of a pattern, inside or outside brackets.
const ESCAPES: &str =
    r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\0[0-7]{0,2}|\\[1-7][0-7]{1,2}|\\.";
static OUTSIDE: LazyLock<Regex> = LazyLock::new(|| pieces(r"\[\^?|\{[0-9]+(?:,[0-9]*)?\}"));
static INSIDE: LazyLock<Regex> = LazyLock::new(|| pieces(r"\[:\^?[a-z]+:\]"));

fn pieces(own: &str) -> Regex {
    Regex::new(&format!("(?s)^(?:{ESCAPES}|{own}|.)")).expect("the pattern is valid")
}

fn take<'a>(rest: &mut &'a str, pieces: &Regex) -> Option<&'a str> {
    let (piece, after) = rest.split_at(pieces.find(rest)?.end());
    *rest = after;
    Some(piece)
}

/// What Go would refuse is passed on as it is.
pub fn translate(pattern: &str) -> String {
    let mut rest = pattern;
    let mut translated = String::new();
    while let Some(piece) = take(&mut rest, &OUTSIDE) {
        translated += &match piece {
            "[" | "[^" => format!("{piece}{}", class(&mut rest)),
            "{" | "}" => escape(piece),
            r"\b" | r"\B" => format!("(?-u:{piece})"),
            _ if piece.starts_with('\\') => escaped(piece),
            _ => piece.into(),
        };
    }
    translated
}

/// Go has no nested classes and no operators on them, so all is literal but a range's hyphen.
fn class(rest: &mut &str) -> String {
    let item = |piece: &str| match piece {
        _ if piece.starts_with('\\') => escaped(piece),
        _ if piece.starts_with("[:") => piece.into(),
        _ => escape(piece),
    };
    let mut items = String::new();
    while let Some(piece) = take(rest, &INSIDE) {
        if piece == "]" && !items.is_empty() {
            return items + "]";
        }
        let low = item(piece);
        items += &low;

        let is_a_set = low.starts_with('[') || low.starts_with(r"\p") || low.starts_with(r"\P");
        if !is_a_set
            && let Some(after) = rest.strip_prefix('-')
            && !after.starts_with(']')
        {
            *rest = after;
            items += "-";
            items.extend(take(rest, &INSIDE).map(item));
        }
    }
    items
}

fn escaped(piece: &str) -> String {
    let name = &piece[1..];
    if let Some(quoted) = name.strip_prefix('Q') {
        return escape(quoted.strip_suffix(r"\E").unwrap_or(quoted));
    }
    if let Some(negated) = name.strip_prefix("p{^") {
        return format!(r"\P{{{negated}");
    }
    if let Some(negated) = name.strip_prefix("P{^") {
        return format!(r"\p{{{negated}");
    }
    // A single digit from 1 up would be a back-reference, which both refuse.
    if (name.len() > 1 || name == "0")
        && let Ok(code) = u32::from_str_radix(name, 8)
    {
        return format!(r"\x{{{code:x}}}");
    }
    match name {
        // Go's classes hold ASCII only.
        "d" => "[0-9]".into(),
        "D" => "[^0-9]".into(),
        "w" => "[0-9A-Za-z_]".into(),
        "W" => "[^0-9A-Za-z_]".into(),
        "s" => r"[\t\n\f\r ]".into(),
        "S" => r"[^\t\n\f\r ]".into(),
        "<" | ">" => name.into(),
        _ => piece.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const PATTERNS: [&str; 24] = [
        r"^[\w-.]+$",
        r"^[\d-x]+$",
        r"^[a-c-e]+$",
        r"^[+--]+$",
        r"^[[a]+$",
        r"^[]a]+$",
        r"^[^]a]+$",
        r"^[a&&b]+$",
        r"^[a~~b]+$",
        r"^[[:alpha:]-.]+$",
        r"^[^\W\d]+$",
        r"^\w+$",
        r"\bber",
        r"^\Qa.b\E+$",
        r"^\Qa.b",
        r"a{,2}",
        r"^a{2}$",
        r"^{a}$",
        r"\<a\>",
        r"^\141\x2e\x{62}$",
        r"^\p{^Latin}+$",
        r"(?i)^(?P<team>A)\.",
        r"^a\_b$",
        r"^\d\s\S$",
    ];
    const NAMES: [&str; 22] = [
        "a.b", "a-b", "a_b", "axb", "aa", "b", "d", "-", ",", "&", "~", "[", "]", "a{,2}", "{a}",
        "<a>", "über", "消", "1-x", "1 x", "١ x", "",
    ];

    /// One line for each pattern, with a digit for each name.
    fn by_go() -> String {
        let mut go = Command::new("go");
        go.args(["run", "-buildvcs=false", "./patterns"])
            .args([PATTERNS.join("\n"), NAMES.join("\n")])
            .current_dir(harness::repository().join("tests/clients/go"));
        harness::output(&mut go)
    }

    #[test]
    fn patterns_match_what_they_do_in_go() {
        let expected = by_go();
        assert_eq!(expected.lines().count(), PATTERNS.len());
        for (pattern, expected) in PATTERNS.iter().zip(expected.lines()) {
            let regex = Regex::new(&translate(pattern)).unwrap();
            let matches = NAMES.map(|name| if regex.is_match(name) { "1" } else { "0" });
            assert_eq!(matches.concat(), expected, "{pattern}");
        }
    }

    #[test]
    fn what_both_refuse_is_still_refused() {
        for pattern in ["[a", "a\\", r"(a)\1", "[z-a]", "(?!a)"] {
            assert!(Regex::new(&translate(pattern)).is_err(), "{pattern}");
        }
    }
}
