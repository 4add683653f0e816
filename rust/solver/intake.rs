//! Checks problems that lie one after another, and turns them to lie side by side.

use super::shape::{Problems, Shape};
use super::{InvalidProblem, Solver};
use crate::lanes::{Float, Frames, LANES, Row, Turner, vectorised};

pub struct Intake<'a, T> {
    shape: &'a Shape,
    /// The weights, and the values.
    given: [&'a [f64]; 2],
    /// One frame of either, in this precision, before it is turned.
    flat: Vec<T>,
    turner: Turner<T>,
}

impl Solver {
    /// Every problem, checked in full and merged.
    pub(super) fn problems(&self, values: &[f64], weights: &[f64]) -> Result<Problems, InvalidProblem> {
        let (shape, mut frames) = (&self.shape, Frames::new(1, self.shape.rows.depth));
        let (mut intake, mut problems) = (Intake::new(shape, values, weights), Problems::new(shape));
        for first in (0..intake.len()).step_by(LANES) {
            vectorised(
                self.arch,
                #[inline(always)]
                || intake.read(first, &mut frames[0]),
            )?;
            self.mergers.1.run(&mut frames, &[0]);
            for lane in 0..LANES.min(intake.len() - first) {
                (1e-290..=1e290)
                    .contains(&frames[0][shape.rows.total].get(lane))
                    .then_some(())
                    .ok_or(InvalidProblem)?;
                problems.push(&frames[0], lane);
            }
        }
        Ok(problems)
    }
}

impl<'a, T: Float> Intake<'a, T> {
    pub fn new(shape: &'a Shape, values: &'a [f64], weights: &'a [f64]) -> Self {
        let width = shape.places.len();
        let flat = vec![T::from_f64(1.0); LANES * width + 3];
        Self { shape, given: [weights, values], flat, turner: Turner::new(width) }
    }

    /// How many problems there are.
    pub fn len(&self) -> usize {
        self.given[0].len() / self.shape.places.len()
    }

    /// Puts the problems from `first` on into the `arrived` rows of `frame`. Spare lanes hold earlier numbers.
    #[inline(always)]
    pub fn read(&mut self, first: usize, frame: &mut [Row<T>]) -> Result<(), InvalidProblem> {
        let (width, mut valid) = (self.shape.places.len(), true);
        for ((numbers, rows), most) in
            self.given.iter().zip(&self.shape.rows.arrived).zip([f64::INFINITY, 1.0])
        {
            // A number from 0 to `most` has bits in that order too, and they are quicker to check.
            let (numbers, mut signs) =
                (&numbers[first * width..numbers.len().min((first + LANES) * width)], 0);
            for (flat, &number) in self.flat.iter_mut().zip(numbers) {
                signs |= number.to_bits() | most.to_bits().wrapping_sub(number.to_bits());
                *flat = T::from_f64(number);
            }
            valid &= signs >> 63 == 0 || numbers.iter().all(|number| (0.0..=most).contains(number));
            self.turner.turn(&self.flat, &mut frame[rows.clone()]);
        }
        valid.then_some(()).ok_or(InvalidProblem)
    }

    /// Asks for the numbers of some problems ahead of time. Waiting for them would take a quarter of the time.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn prefetch(&self, first: usize, count: usize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
            let width = self.shape.places.len();
            for line in 0..(count * width).div_ceil(8) {
                for numbers in self.given {
                    sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
                        numbers.as_ptr().wrapping_add(first * width + 8 * line).cast(),
                    );
                }
            }
        }
    }
}
