//! The libtorch of this process, if its program is linked with one.

use std::fmt::Display;
use std::sync::OnceLock;

use sparring_backend::{Device, Driver, Precision};
use sparring_errors::{BadInput, bad_input};

pub(super) const MISSING: &str = "this build has no libtorch; get it with `SPARRING_TORCH=newest ./run` in \
    Sparring's source (./install takes the same, and docs/adding-a-game.md has the command for your own game)";

static DRIVER: OnceLock<&dyn Driver> = OnceLock::new();

/// Lets every [`Machine`](super::Machine) that is made from now on use GPUs. Only the first call counts.
pub fn install(driver: &'static dyn Driver) {
    DRIVER.get_or_init(|| driver);
}

pub fn driver() -> Option<&'static dyn Driver> {
    DRIVER.get().copied()
}

/// Returns the driver, or refuses `what` with the command that provides it.
pub fn needed_for(what: impl Display) -> Result<&'static dyn Driver, BadInput> {
    driver().ok_or_else(|| bad_input!("{what} cannot run: {MISSING}"))
}

/// Returns the number of GPUs that libtorch lists, whether they work or not.
pub fn gpus() -> usize {
    driver().map_or(0, Driver::gpus)
}

/// Returns the floating-point types worth trying on `device`, the likeliest first.
pub fn precisions(device: Device) -> &'static [Precision] {
    driver().map_or(&[Precision::F32], |driver| driver.precisions(device))
}
