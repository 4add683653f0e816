//! Runs a circuit on many problems at once, one in each lane of the processor's vectors.
//!
//! No operation mixes lanes, so a problem's answer never depends on its neighbours. On x86-64 a circuit
//! becomes machine code. Elsewhere, and where the system forbids that, it is interpreted.

mod interpreter;
mod program;
#[cfg(target_arch = "x86_64")]
mod registers;
mod rows;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::marker::PhantomData;

use pulp::Arch;

use crate::circuit::{Circuit, TooLarge, Value};
use interpreter::Interpreter;
use program::Program;
pub use rows::{Float, Frames, LANES, Layout, Row, Turner, keep_rows_whole, set_bits, write_lane};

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

/// Does `work` with the instructions of `arch`. They reach only code that is inlined into it, so `work` and
/// what it calls on rows are marked `#[inline(always)]`.
pub fn vectorised<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    arch.dispatch(work)
}

/// A circuit, ready to run in the precision `T`. It reads rows of a frame, and then overwrites some.
///
/// # Example
/// A value and its gradient in double precision, for each lane.
/// ```
/// use causalrun_core::{circuit::Circuit, lanes::{Frames, Kernel, Row}};
///
/// let circuit = Circuit::default();
/// let x = circuit.input(0);
/// let cube = x * x * x;
/// let slope = circuit.jacobian(&[cube], &[x]).unwrap()[0][0];
/// let kernel = Kernel::<f64>::new(&circuit, [(1, cube), (2, slope)], pulp::Arch::new()).unwrap();
///
/// let mut frames = Frames::new(1, 3);
/// frames[0][0] = Row::splat(2.0);
/// kernel.run(&mut frames, &[0]);
/// assert_eq!((frames[0][1].0[5], frames[0][2].0[5]), (8.0, 12.0));
/// ```
pub struct Kernel<T> {
    engine: Engine,
    precision: PhantomData<T>,
}

enum Engine {
    #[cfg(target_arch = "x86_64")]
    Compiled(x86::Compiled),
    Interpreted(Interpreter),
}

impl<T: Float> Kernel<T> {
    /// A kernel that writes each of `outputs` to its row.
    pub fn new<'a>(
        circuit: &'a Circuit,
        outputs: impl IntoIterator<Item = (usize, Value<'a>)>,
        arch: Arch,
    ) -> Result<Self, TooLarge> {
        let outputs: Vec<_> = outputs.into_iter().map(|(row, value)| (row, value.node as usize)).collect();
        circuit.room_for(0)?;
        let program = Program::new(circuit.nodes(), &outputs);
        #[cfg(target_arch = "x86_64")]
        if let Some(compiled) = x86::Compiled::new::<T>(&program, arch) {
            return Ok(Self { engine: Engine::Compiled(compiled), precision: PhantomData });
        }
        Ok(Self { engine: Engine::Interpreted(Interpreter::new(&program, arch)), precision: PhantomData })
    }

    /// Runs on the frames that are `chosen`.
    #[inline]
    pub fn run(&self, frames: &mut Frames<T>, chosen: &[usize]) {
        match &self.engine {
            #[cfg(target_arch = "x86_64")]
            Engine::Compiled(compiled) => compiled.run(frames, chosen),
            Engine::Interpreted(interpreter) => interpreter.run(frames, chosen),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Random arithmetic, with more live values than registers, written back over its own inputs.
    fn agrees_with_plain_arithmetic<T: Float>(seed: u64, arch: Arch, tolerance: f64) {
        const ROWS: usize = 40;
        let (circuit, mut random) = (Circuit::default(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let mut frames = Frames::<T>::new(1, ROWS);
        let mut values = Vec::new();
        for row in 0..ROWS {
            let numbers: [f64; LANES] = std::array::from_fn(|_| f64::from(random.random::<f32>()));
            frames[0][row] = Row(numbers.map(T::from_f64));
            values.push((circuit.input(row), numbers));
        }
        for _ in 0..200 {
            let [(a, x), (b, y), (c, z)] = [0; 3].map(|_| values[random.random_range(0..values.len())]);
            let ((p, u), (q, v)) =
                (values[random.random_range(0..ROWS)], values[random.random_range(0..ROWS)]);
            let each = |number: &dyn Fn(usize) -> f64| std::array::from_fn(number);
            values.push(match random.random_range(0..7) {
                0 => (0.5 * (a * b + c), each(&|i| 0.5 * (x[i] * y[i] + z[i]))),
                1 => ((c - a * b).abs(), each(&|i| (z[i] - x[i] * y[i]).abs())),
                2 => (a / (1.0 + b), each(&|i| x[i] / (1.0 + y[i]))),
                3 => (a.min(b).max(c * c), each(&|i| x[i].min(y[i]).max(z[i] * z[i]))),
                4 => ((-a).exp(1.0), each(&|i| (-x[i]).exp())),
                5 => (
                    (p.below(q) | !q.at_most(0.75)).choose(a, b),
                    each(&|i| if u[i] < v[i] || v[i] > 0.75 { x[i] } else { y[i] }),
                ),
                _ => (
                    (p.at_most(q) & p.above(0.25)).choose(a, 1.0),
                    each(&|i| if u[i] <= v[i] && u[i] > 0.25 { x[i] } else { 1.0 }),
                ),
            });
        }
        let outputs: Vec<_> = (0..ROWS).map(|_| values[random.random_range(0..values.len())]).collect();
        let kernel = Kernel::new(&circuit, outputs.iter().map(|output| output.0).enumerate(), arch).unwrap();
        kernel.run(&mut frames, &[0]);
        for (row, (_, expected)) in frames[0].iter().zip(outputs) {
            assert!((0..LANES).all(|lane| (row.get(lane) - expected[lane]).abs() < tolerance), "seed {seed}");
        }
    }

    #[test]
    fn every_instruction_set_agrees_with_plain_arithmetic() {
        for (_, arch) in instruction_sets() {
            for seed in 0..200 {
                agrees_with_plain_arithmetic::<f64>(seed, arch, 1e-13);
                agrees_with_plain_arithmetic::<f32>(seed, arch, 1e-5);
            }
        }
    }
}
