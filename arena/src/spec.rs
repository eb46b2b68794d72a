use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use sparring_checkpoints::run_of_best;
use sparring_errors::{BadInput, bad_input, refuse, suggestion};
use sparring_search::{Level, Parameters};

use crate::{BookChoice, parse_duration};

const OPTIONS: [&str; 11] = [
    "sims",
    "nodes",
    "movetime",
    "tc",
    "level",
    "book",
    "memory",
    "threads",
    "int8",
    "patience",
    "option.NAME",
];
const MAX_COUNT: u32 = 1_000_000_000;
const MAX_THREADS: u32 = 256;
const MEGABYTES: RangeInclusive<u32> = 16..=1_000_000;
const MAX_SECONDS: f64 = 1e6;

/// How much a player may think about one move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Simulations of our search, or nodes of an outside engine.
    Count(u32),
    MoveTime(Duration),
    Clock {
        base: Duration,
        increment: Duration,
    },
}

impl Limit {
    pub fn is_timed(self) -> bool {
        !matches!(self, Self::Count(_))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "sims={count}"),
            Self::MoveTime(time) => write!(f, "movetime={}", time.as_millis()),
            Self::Clock { base, increment } => {
                write!(f, "tc={}+{}", base.as_secs_f64(), increment.as_secs_f64())
            }
        }
    }
}

/// An outside UCI engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalEngine {
    /// The command is split into words as a shell would split it, but no shell runs it.
    pub command: Vec<String>,
    pub options: Vec<(String, String)>,
    /// How long past its due time an answer may be before the engine counts as hung.
    pub patience: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Random,
    Rollouts,
    Engine(ExternalEngine),
    /// A checkpoint or an ONNX file.
    Network(String),
}

/// A player as the command line names it, such as `runs/clobber,sims=200`.
#[derive(Clone, Debug, PartialEq)]
pub struct PlayerSpec {
    pub text: String,
    pub source: Source,
    pub limit: Option<Limit>,
    pub parameters: Parameters,
    /// The names of the `parameters` that the text gives. A network has its own values of the others.
    pub given: Vec<String>,
    /// Whether a network is to run in int8, if the text says.
    pub int8: Option<bool>,
    /// How many threads one search of a network gets.
    pub threads: usize,
    pub level: Option<Level>,
    pub book: BookChoice,
    /// The most memory that one search takes, in megabytes, if the text says.
    pub memory: Option<u32>,
}

impl FromStr for PlayerSpec {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        parse(text.trim()).map_err(|error| error.at(format!("player '{text}'")))
    }
}

impl PlayerSpec {
    pub fn new(text: &str, source: Source) -> Self {
        let parameters = Parameters::PLAY;
        Self {
            text: text.into(),
            source,
            limit: None,
            parameters,
            given: Vec::new(),
            int8: None,
            threads: 1,
            level: None,
            book: BookChoice::Shipped,
            memory: None,
        }
    }

    /// Returns the text with absolute paths, so that it names the same files from any directory.
    pub fn with_absolute_paths(&self) -> String {
        let absolute = |path: &str| match std::path::absolute(path) {
            Ok(absolute) => absolute.to_string_lossy().into_owned(),
            Err(_) => path.into(),
        };
        let if_file =
            |word: &str| if Path::new(word).is_file() { absolute(word) } else { word.into() };
        let (name, options) = split_options(&self.text);
        let mut text = match &self.source {
            Source::Network(source) if is_path(source) => absolute(source),
            Source::Engine(ExternalEngine { command, .. }) => {
                let words: Vec<_> = command.iter().map(|word| if_file(word)).collect();
                match &words[..] {
                    [program] if Path::new(program).is_file() => format!("uci:{program}"),
                    _ => shlex::try_join(words.iter().map(String::as_str))
                        .map_or(name.into(), |command| format!("uci:{command}")),
                }
            }
            _ => name.into(),
        };
        for option in options {
            let (key, value) = option.split_once('=').unwrap_or_default();
            let names_a_file =
                key.to_lowercase().starts_with("option.") || key.eq_ignore_ascii_case("book");
            // An option's value cannot hold a comma.
            let file = Some(if_file(value.trim())).filter(|file| !file.contains(','));
            match file.filter(|_| names_a_file) {
                Some(file) => text += &format!(",{key}={file}"),
                None => text += &format!(",{option}"),
            }
        }
        text
    }
}

fn parse(text: &str) -> Result<PlayerSpec, BadInput> {
    let keys = [&OPTIONS[..], Parameters::NAMES].concat();
    let (name, options) = split_options(text);
    let source = match name.to_lowercase().as_str() {
        "" => refuse!("name a checkpoint, an .onnx file, random, mcts or uci:COMMAND"),
        "random" => Source::Random,
        "mcts" => Source::Rollouts,
        lower if lower.starts_with("uci:") => Source::Engine(parse_engine(&name[4..])?),
        _ => Source::Network(name.into()),
    };
    let mut spec = PlayerSpec::new(text, source);
    for option in options {
        let Some((key, value)) = option.split_once('=').map(|(k, v)| (k.trim(), v.trim())) else {
            refuse!("'{option}' is not KEY=VALUE; the keys are {}", keys.join(", "));
        };
        let lower = key.to_ascii_lowercase();
        let given = match (lower.as_str(), &mut spec.source) {
            ("sims" | "nodes", _) => Limit::Count(count(key, value)?),
            ("movetime", _) => Limit::MoveTime(milliseconds(key, value)?),
            ("tc", _) => time_control(value)?,
            ("level", Source::Network(_) | Source::Rollouts) => {
                spec.level = Some(value.parse()?);
                continue;
            }
            ("book", Source::Network(_) | Source::Rollouts) => {
                spec.book = BookChoice::named(value);
                continue;
            }
            ("memory", Source::Network(_) | Source::Rollouts) => {
                spec.memory = Some(megabytes(value)?);
                continue;
            }
            ("level" | "book" | "memory", _) => refuse!("'{lower}' is for a network or mcts"),
            ("int8", Source::Network(_)) => {
                let parsed = value.to_lowercase().parse();
                spec.int8 =
                    Some(parsed.map_err(|_| bad_input!("int8 is true or false, not '{value}'"))?);
                continue;
            }
            ("threads", Source::Network(_)) => {
                spec.threads = match count(key, value) {
                    Ok(threads @ 1..=MAX_THREADS) => threads as usize,
                    _ => {
                        refuse!("threads is a whole number from 1 to {MAX_THREADS}, not '{value}'")
                    }
                };
                continue;
            }
            ("threads", Source::Engine(_)) => refuse!("an engine takes option.Threads={value}"),
            ("int8" | "threads", _) => refuse!("'{key}' is for networks only"),
            ("patience", Source::Engine(engine)) => {
                engine.patience = milliseconds(key, value)?;
                continue;
            }
            (_, Source::Engine(engine)) if lower.starts_with("option.") => {
                if option.contains(char::is_control) {
                    refuse!("an engine option must fit on one line");
                }
                engine.options.push((key["option.".len()..].into(), value.into()));
                continue;
            }
            _ if lower == "patience" || lower.starts_with("option.") => {
                refuse!("'{key}' is for uci: players only")
            }
            (name, Source::Network(_) | Source::Rollouts) if Parameters::NAMES.contains(&name) => {
                spec.parameters.set(name, value)?;
                spec.given.push(name.into());
                continue;
            }
            (name, Source::Engine(_)) if Parameters::NAMES.contains(&name) => {
                refuse!("'{key}' is for Sparring's own search; an engine takes option.NAME=VALUE")
            }
            (name, _) if Parameters::NAMES.contains(&name) => refuse!("random has no '{key}'"),
            _ => refuse!("unknown option '{key}'; {}", suggestion(key, keys)),
        };
        if spec.limit.replace(given).is_some() {
            refuse!("give only one of sims, nodes, movetime and tc");
        }
    }
    if matches!(spec.source, Source::Engine(_)) && spec.limit == Some(Limit::Count(0)) {
        refuse!("an engine needs at least one node");
    }
    Ok(spec)
}

fn is_path(name: &str) -> bool {
    Path::new(name).exists() || run_of_best(name).is_some()
}

/// A comma belongs to the name as long as that makes a path that exists, or stands in an engine's quotes.
fn split_options(text: &str) -> (&str, Vec<&str>) {
    let commas = || text.match_indices(',').map(|(at, _)| at).chain([text.len()]);
    let exists = |&end: &usize| is_path(text[..end].trim_start_matches("uci:"));
    let is_whole = |&end: &usize| !text.starts_with("uci:") || shlex::split(&text[..end]).is_some();
    let end = commas().rfind(exists).or_else(|| commas().find(is_whole)).unwrap_or(text.len());
    let options = text[end..].split(',').map(str::trim).filter(|option| !option.is_empty());
    (text[..end].trim(), options.collect())
}

fn parse_engine(command: &str) -> Result<ExternalEngine, BadInput> {
    let is_file = Path::new(command).is_file();
    let words = if is_file { Some(vec![command.into()]) } else { shlex::split(command) };
    let Some(command) = words.filter(|words| !words.is_empty()) else {
        refuse!("uci: needs a command, with its quotes closed");
    };
    Ok(ExternalEngine { command, options: Vec::new(), patience: Duration::from_secs(10) })
}

fn count(key: &str, value: &str) -> Result<u32, BadInput> {
    let count = value.replace('_', "").parse().ok().filter(|&count| count <= MAX_COUNT);
    count.ok_or_else(|| bad_input!("{key} is a whole number from 0 to {MAX_COUNT}, not '{value}'"))
}

/// Reads the memory of a search.
pub fn megabytes(value: &str) -> Result<u32, BadInput> {
    let number = count("memory", value.to_lowercase().trim_end_matches("mb"));
    number.ok().filter(|number| MEGABYTES.contains(number)).ok_or_else(|| {
        bad_input!(
            "memory is from {} to {} megabytes, not '{value}'",
            MEGABYTES.start(),
            MEGABYTES.end()
        )
    })
}

fn milliseconds(key: &str, value: &str) -> Result<Duration, BadInput> {
    match count(key, value.trim_end_matches("ms"))? {
        0 => refuse!("{key} is at least 1 millisecond"),
        milliseconds => Ok(Duration::from_millis(milliseconds.into())),
    }
}

/// Reads `BASE+INCREMENT`, each in seconds or with a unit: `10+0.1`, `30m` or `5m+3s`.
pub fn time_control(value: &str) -> Result<Limit, BadInput> {
    let seconds = |text| parse_duration(text).ok().filter(|time| time.as_secs_f64() <= MAX_SECONDS);
    let (base, increment) = value.split_once('+').unwrap_or((value, "0"));
    match (seconds(base), seconds(increment)) {
        (Some(base), Some(increment)) if !base.is_zero() => Ok(Limit::Clock { base, increment }),
        _ => refuse!("tc is SECONDS+INCREMENT, such as 10+0.1 or 30m, not '{value}'"),
    }
}
