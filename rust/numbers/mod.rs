//! Arithmetic on vectors of problems, with and without derivatives.

mod dual;
mod lanes;
mod precision;

pub use dual::{Dual, Number};
pub use lanes::{Lanes, Mask};
pub use precision::{Double, Precision, Single};
use pulp::Arch;

/// The instruction sets that this processor has, by name, widest first.
pub fn instruction_sets() -> Vec<(&'static str, Arch)> {
    let mut sets = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        sets.extend(pulp::x86::V4::try_new().map(|simd| ("avx512", Arch::V4(simd))));
        sets.extend(pulp::x86::V3::try_new().map(|simd| ("avx2", Arch::V3(simd))));
    }
    #[cfg(target_arch = "aarch64")]
    sets.extend(pulp::aarch64::Neon::try_new().map(|simd| ("neon", Arch::Neon(simd))));
    sets.push(("scalar", Arch::Scalar));
    sets
}
