//! The options that an engine declares, and the values that they take.

use sparring_errors::{BadInput, bad_input, refuse, suggestion};

const MOST_OPTIONS: usize = 1000;
const KEYWORDS: [&str; 4] = ["default", "min", "max", "var"];

#[derive(Default)]
pub struct Declared(Vec<Declaration>);

struct Declaration {
    name: String,
    kind: String,
    /// Each of [`KEYWORDS`] that follows the type, with its value.
    details: Vec<(String, String)>,
}

impl Declaration {
    fn all(&self, keyword: &str) -> Vec<&str> {
        self.details.iter().filter(|(key, _)| key == keyword).map(|(_, value)| &**value).collect()
    }
}

impl Declared {
    /// Records an `option` line, and ignores any other. Its words must have single spaces between them.
    pub fn note(&mut self, line: &str) {
        let option = line.strip_prefix("option name ").and_then(|rest| rest.split_once(" type "));
        let Some((name, rest)) = option.filter(|_| self.0.len() < MOST_OPTIONS) else { return };
        let words: Vec<_> = rest.split(' ').collect();
        let details = words[1..].chunk_by(|_, next| !KEYWORDS.contains(next));
        let details = details.map(|words| (words[0].into(), words[1..].join(" "))).collect();
        self.0.push(Declaration { name: name.into(), kind: words[0].to_lowercase(), details });
    }

    fn find(&self, name: &str) -> Option<&Declaration> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        self.0.iter().find(|option| option.name.eq_ignore_ascii_case(&name))
    }

    /// Whether an option has `value` as a choice or as its default.
    pub fn offers(&self, name: &str, value: &str) -> bool {
        let details = self.find(name).into_iter().flat_map(|option| &option.details);
        details.into_iter().any(|(_, offered)| offered.eq_ignore_ascii_case(value))
    }

    /// The `setoption` command, in the engine's own spelling. An engine would ignore a wrong value in
    /// silence, so it is refused here.
    pub fn command(&self, name: &str, value: &str) -> Result<String, BadInput> {
        let Some(option) = self.find(name) else {
            let known = self.0.iter().map(|option| &*option.name);
            refuse!("it has no option '{name}'; {}", suggestion(name, known));
        };
        let name = &option.name;
        let one_of = |choices: Vec<&str>| {
            let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(value));
            found.map(|choice| choice.to_string()).ok_or_else(|| {
                bad_input!("its option '{name}' is one of {}, not '{value}'", choices.join(", "))
            })
        };
        let value = match &*option.kind {
            "button" => return Ok(format!("setoption name {name}")),
            "check" => one_of(vec!["true", "false"])?,
            "combo" => one_of(option.all("var"))?,
            "spin" => {
                let bound =
                    |keyword| option.all(keyword).first().and_then(|text| text.parse().ok());
                let range = bound("min").unwrap_or(i64::MIN)..=bound("max").unwrap_or(i64::MAX);
                let Some(number) = value.parse().ok().filter(|number| range.contains(number))
                else {
                    let (least, most) = range.into_inner();
                    refuse!(
                        "its option '{name}' is a whole number from {least} to {most}, not '{value}'"
                    );
                };
                number.to_string()
            }
            _ => value.into(),
        };
        Ok(format!("setoption name {name} value {value}"))
    }
}
