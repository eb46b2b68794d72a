//! Many players on one Elo scale, on which `random` is 0.

mod best;
mod fit;
mod ledger;
mod live;
mod meeting;
mod tournament;
mod trend;

pub use self::best::{best_checkpoint, load_checkpoint};
pub use self::fit::Ratings;
pub use self::ledger::{Ledger, network_of, search_of, usual_search};
pub use self::live::{Budget, LiveRating, Measured, Standing};
pub use self::meeting::{Entrant, Meeting};
pub use self::tournament::{Candidate, Tournament, Venue, pairing};
pub use self::trend::{Direction, Trend};

/// What a network searches when rated, unless told otherwise. Training and `rate` agree on it, so
/// that they can share their games.
pub const SIMULATIONS: u32 = 16;
