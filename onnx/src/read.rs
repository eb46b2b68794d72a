use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use prost::Message;
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::Game;
use sparring_network::{Architecture, Folded, transposed};
use sparring_search::Parameters;

use crate::proto::{Graph, Model};
use crate::{CHECKSUM_DIGITS, VERSION, checksum, v1};

/// Protobuf limits an ONNX file to 2 GiB.
const MAX_BYTES: u64 = 1 << 31;

/// A network that `sparring export` wrote.
#[derive(Clone, Debug)]
pub struct Export {
    /// The [`Game::name`] of the one game and board that it plays.
    pub game: String,
    pub network: Folded,
    pub search: Parameters,
    /// The CRC-32 of the whole file, by which ratings tell exports apart.
    pub fingerprint: u32,
}

impl Export {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            refuse!("{} is too large to be an ONNX file", path.display());
        }
        let bytes = std::fs::read(path)
            .map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
        Self::parse(&bytes).map_err(|error| error.at(path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, BadInput> {
        let Model { graph, metadata_props, .. } = Model::decode(bytes).map_err(foreign)?;
        let field = |key| match metadata_props.iter().find(|entry| entry.key == key) {
            Some(entry) => Ok(entry.value.as_str()),
            None => Err(foreign(format!("it has no '{key}'"))),
        };
        let version = field("sparring_version")?;
        if version.parse().is_ok_and(|version: u32| version > VERSION) {
            refuse!(
                "its format version is {version}, and this Sparring reads up to {VERSION}; upgrade Sparring"
            );
        }
        if (version != "1" || field("crc32").is_ok()) && !ends_with_checksum(bytes) {
            refuse!("it is damaged, or was changed after its export: its checksum does not match");
        }
        let game = field("game")?.to_owned();
        let graph = graph.unwrap_or_default();
        let network = match field("network") {
            Ok(architecture) => {
                let architecture: Architecture =
                    serde_json::from_str(architecture).map_err(foreign)?;
                architecture.check_limits()?;
                named_layers(architecture, &graph)
            }
            Err(_) => v1::layers(&graph, &game),
        };
        let network = network.ok_or_else(|| foreign("a layer is missing, or of another size"))?;
        let search = Parameters::from_options(field("search").unwrap_or_default())?;
        Ok(Self { game, network, search, fingerprint: crc32fast::hash(bytes) })
    }

    pub fn check_plays<G: Game>(&self, game: &G) -> Result<(), BadInput> {
        if self.game != game.name() || !self.network.architecture.fits(&game.shape()) {
            refuse!("the export was not made for {}, but for {}", game.name(), self.game);
        }
        Ok(())
    }
}

fn foreign(cause: impl Display) -> BadInput {
    bad_input!("not a whole ONNX export of Sparring: {cause}")
}

fn ends_with_checksum(bytes: &[u8]) -> bool {
    let parts = bytes.split_last_chunk::<CHECKSUM_DIGITS>();
    parts.is_some_and(|(rest, digits)| checksum(rest).as_bytes() == digits)
}

fn named_layers(architecture: Architecture, graph: &Graph) -> Option<Folded> {
    let tensors: HashMap<_, _> =
        graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect();
    Folded::from_tensors(architecture, |name, shape| {
        let numbers = tensors.get(name)?.floats();
        let &[_, ranks, files, inputs] = shape else { return Some(numbers) };
        // ONNX stores a filter as `[inputs, taps]`, and Sparring as `[taps, inputs]`.
        let filters = numbers.chunks_exact(ranks * files * inputs);
        Some(filters.flat_map(|filter| transposed(filter, ranks * files)).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_cannot_be_read_is_refused() {
        let terabyte = [0x80, 0x80, 0x80, 0x80, 0x80, 0x20];
        // The tags are of the producer's name, the graph, the graph's name and the IR version.
        for (file, cause) in [
            ([&[0x12], &terabyte[..]].concat(), "buffer underflow"),
            ([&[0x3a, 7, 0x12], &terabyte[..]].concat(), "buffer underflow"),
            ([&[0x08], &[0xff; 12][..]].concat(), "varint"),
        ] {
            let error = Export::parse(&file).unwrap_err().to_string();
            assert!(error.contains("not a whole ONNX export") && error.contains(cause), "{error}");
        }
    }
}
