//! Numbers laid side by side: a row has a lane for each problem, and a frame has all of their rows.

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Range, Sub};

use bytemuck::Pod;

/// How many problems lie side by side.
pub const LANES: usize = 16;

/// `f32`, which fits twice as many problems in a vector, or `f64`.
pub trait Float:
    Pod
    + Send
    + Sync
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The distance from 1 to the next number.
    const EPSILON: f64;
    /// The least positive number that has full precision.
    const LEAST: f64;

    /// The nearest number.
    fn from_f64(number: f64) -> Self;
    /// The same number.
    fn to_f64(self) -> f64;
    /// A truth value: every bit set, or none.
    fn from_bool(truth: bool) -> Self;
    /// Reads a truth value.
    fn to_bool(self) -> bool;
}

macro_rules! floats {
    ($($float:ident as $bits:ident),*) => {$(
        impl Float for $float {
            const EPSILON: f64 = $float::EPSILON as f64;
            const LEAST: f64 = $float::MIN_POSITIVE as f64;

            #[inline(always)]
            fn from_f64(number: f64) -> Self {
                number as $float
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                f64::from(self)
            }

            #[inline(always)]
            fn from_bool(truth: bool) -> Self {
                Self::from_bits($bits::from(truth).wrapping_neg())
            }

            #[inline(always)]
            fn to_bool(self) -> bool {
                self.is_sign_negative()
            }
        }
    )*};
}

floats!(f32 as u32, f64 as u64);

/// Stops the compiler from vectorising the enclosing loop over rows, which it would do with slow gathers.
#[inline(always)]
pub fn keep_rows_whole() {
    std::hint::black_box(());
}

/// One number from each of several problems.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row<T>(pub [T; LANES]);

impl<T: Float> Row<T> {
    /// The same number in every lane.
    #[inline(always)]
    pub fn splat(number: f64) -> Self {
        Self([T::from_f64(number); LANES])
    }

    /// The row that has `number(lane)` in each lane.
    #[inline(always)]
    pub fn from_fn(number: impl Fn(usize) -> T) -> Self {
        keep_rows_whole();
        let mut row = Self::splat(0.0);
        for lane in 0..LANES {
            row.0[lane] = number(lane);
        }
        row
    }

    /// The number in `lane`.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> f64 {
        self.0[lane].to_f64()
    }

    /// Puts `number` in `lane`.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, number: f64) {
        self.0[lane] = T::from_f64(number);
    }

    /// The same numbers in another precision.
    #[inline(always)]
    pub fn cast<U: Float>(&self) -> Row<U> {
        Row::from_fn(|lane| U::from_f64(self.get(lane)))
    }

    /// Whether any lane holds a true truth value.
    #[inline(always)]
    pub fn any(&self) -> bool {
        let mut bits = 0;
        for word in bytemuck::cast_slice::<T, u32>(&self.0) {
            bits |= word;
        }
        bits != 0
    }

    /// The lanes that hold a true truth value.
    #[inline(always)]
    pub fn true_lanes(&self) -> impl Iterator<Item = usize> + use<T> {
        let mut bits = 0u32;
        for lane in 0..LANES {
            bits |= u32::from(self.0[lane].to_bool()) << lane;
        }
        set_bits(bits)
    }
}

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

macro_rules! operators {
    ($($operator:ident::$name:ident),*) => {$(
        impl<T: Float> $operator for Row<T> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane].$name(other.0[lane]))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<T: Float> AddAssign for Row<T> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Puts `numbers` into one lane of the first `rows`.
#[inline(always)]
pub fn write_lane<T: Float>(rows: &mut [Row<T>], lane: usize, numbers: &[f64]) {
    for (row, &number) in rows[..numbers.len()].iter_mut().zip(numbers) {
        keep_rows_whole();
        row.set(lane, number);
    }
}

/// Some frames, each with the same number of rows. Indexing gives a frame.
pub struct Frames<T> {
    rows: Vec<Row<T>>,
    depth: usize,
    /// Where a kernel keeps what it has no register for.
    pub(super) scratch: Vec<Row<T>>,
}

impl<T: Float> Frames<T> {
    /// `count` frames of `depth` rows, all zero.
    pub fn new(count: usize, depth: usize) -> Self {
        Self { rows: vec![Row::splat(0.0); count * depth], depth, scratch: Vec::new() }
    }

    /// The number of each frame.
    pub fn all(&self) -> Vec<usize> {
        (0..self.rows.len() / self.depth).collect()
    }

    /// Puts `numbers` into the rows from `first` on, for one problem. Problems count through the frames.
    #[inline(always)]
    pub fn write(&mut self, problem: usize, first: usize, numbers: &[f64]) {
        write_lane(&mut self[problem / LANES][first..], problem % LANES, numbers);
    }

    /// One problem's numbers in `rows`.
    #[inline(always)]
    pub fn read(&self, problem: usize, rows: Range<usize>) -> impl Iterator<Item = f64> {
        self[problem / LANES][rows].iter().map(move |row| row.get(problem % LANES))
    }

    /// Keeps in `chosen` the frames that have a true lane in `row`.
    #[inline(always)]
    pub fn retain(&self, chosen: &mut Vec<usize>, row: usize) {
        let mut kept = 0;
        for at in 0..chosen.len() {
            chosen[kept] = chosen[at];
            kept += usize::from(self[chosen[at]][row].any());
        }
        chosen.truncate(kept);
    }

    /// Overwrites problem `to` with problem `from`, in `rows`.
    pub fn copy(&mut self, from: usize, to: usize, rows: Range<usize>) {
        for row in rows {
            self[to / LANES][row].0[to % LANES] = self[from / LANES][row].0[from % LANES];
        }
    }
}

impl<T> Index<usize> for Frames<T> {
    type Output = [Row<T>];

    #[inline(always)]
    fn index(&self, frame: usize) -> &[Row<T>] {
        &self.rows[frame * self.depth..][..self.depth]
    }
}

impl<T> IndexMut<usize> for Frames<T> {
    #[inline(always)]
    fn index_mut(&mut self, frame: usize) -> &mut [Row<T>] {
        &mut self.rows[frame * self.depth..][..self.depth]
    }
}

/// Turns the runs of numbers that belong to 16 problems into rows, four columns at a time.
pub struct Turner<T>(Vec<[[T; 4]; LANES]>);

impl<T: Float> Turner<T> {
    /// For runs of `width` numbers.
    pub fn new(width: usize) -> Self {
        Self(vec![[[T::from_f64(0.0); 4]; LANES]; width.div_ceil(4)])
    }

    /// Fills `rows` with the runs in `numbers`, which are as long as there are rows. Three more must follow.
    #[inline(always)]
    pub fn turn(&mut self, numbers: &[T], rows: &mut [Row<T>]) {
        // Done in one pass, this is compiled to gathers, which are three times slower than shuffles.
        for lane in 0..LANES {
            for (block, four) in self.0.iter_mut().zip(numbers[lane * rows.len()..].as_chunks().0) {
                keep_rows_whole();
                block[lane] = *four;
            }
        }
        for (block, rows) in self.0.iter().zip(rows.chunks_mut(4)) {
            for column in 0..4 {
                if let Some(row) = rows.get_mut(column) {
                    *row = Row::from_fn(|lane| block[lane][column]);
                }
            }
        }
    }
}

/// Hands out the rows of a frame.
#[derive(Default)]
pub struct Layout {
    /// How many have been handed out.
    pub depth: usize,
}

impl Layout {
    /// The next `count` rows.
    pub fn rows(&mut self, count: usize) -> Range<usize> {
        self.depth += count;
        self.depth - count..self.depth
    }

    /// The next row.
    pub fn row(&mut self) -> usize {
        self.rows(1).start
    }
}
