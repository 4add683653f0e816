//! Turns a program into AVX2 or AVX-512 machine code: straight arithmetic, with no branch and no call.

use iced_x86::{Code, Encoder, IcedError, Instruction as Machine, MemoryOperand, Register};
use memmap2::{Mmap, MmapMut};
use pulp::Arch;

use super::program::Program;
use super::registers::{Allocation, Instruction, Place};
use super::{Float, Frames, Row};
use crate::circuit::Operation;

/// The widest vector, in bytes, which is what a constant or a scratch place takes.
const SLOT: usize = 64;

pub struct Compiled {
    /// The constants, and from `entry` on the code.
    memory: Mmap,
    entry: usize,
    /// The bytes in a vector. A row may hold several vectors, and the code runs once for each.
    vector: usize,
    depth: usize,
    scratch: usize,
}

impl Compiled {
    /// None if `arch` is neither AVX2 nor AVX-512, or the system gives no executable memory.
    pub fn new<T: Float>(program: &Program, arch: Arch) -> Option<Self> {
        let wide = match arch {
            Arch::V4(_) => true,
            Arch::V3(_) => false,
            _ => return None,
        };
        let allocation = Allocation::new(program, if wide { 32 } else { 16 }, wide);
        let mut bytes = Vec::new();
        for &number in &allocation.constants {
            bytes.extend(&bytemuck::cast_slice::<T, u8>(&Row::<T>::splat(number).0)[..SLOT]);
        }
        let entry = bytes.len();
        let assembler = Assembler { encoder: Encoder::new(64), wide, row: size_of::<Row<T>>() };
        bytes
            .extend(assembler.assemble(&allocation.instructions).expect("every instruction has an encoding"));

        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(&bytes);
        let (memory, vector) = (memory.make_exec().ok()?, if wide { 64 } else { 32 });
        Some(Self { memory, entry, vector, depth: program.depth, scratch: allocation.scratch })
    }

    /// `T` must be that of `new`, which `Kernel` sees to.
    #[allow(unsafe_code)]
    pub fn run<T: Float>(&self, frames: &mut Frames<T>, chosen: &[usize]) {
        type Entry = unsafe extern "sysv64" fn(frame: *mut u8, scratch: *mut u8, constants: *const u8);
        if frames.scratch.len() < self.scratch {
            frames.scratch.resize(self.scratch, Row::splat(0.0));
        }
        let scratch = frames.scratch.as_mut_ptr().cast();
        for &frame in chosen {
            let frame = frames[frame][..self.depth].as_mut_ptr().cast::<u8>();
            for offset in (0..size_of::<Row<T>>()).step_by(self.vector) {
                // SAFETY: `Arch` proves that the processor has the instructions. The code touches only
                // registers that the calling convention gives away, its own constants, one vector in each
                // of the frame's first `depth` rows, and `scratch` slots, all of which were checked to exist.
                unsafe {
                    let entry = std::mem::transmute::<*const u8, Entry>(self.memory[self.entry..].as_ptr());
                    entry(frame.wrapping_add(offset), scratch, self.memory.as_ptr());
                }
            }
        }
    }
}

struct Assembler {
    encoder: Encoder,
    wide: bool,
    /// The bytes in a row, which tell the precision.
    row: usize,
}

impl Assembler {
    fn assemble(mut self, instructions: &[Instruction]) -> Result<Vec<u8>, IcedError> {
        for instruction in instructions {
            self.translate(instruction)?;
        }
        self.emit(Machine::with(Code::VEX_Vzeroupper))?;
        self.emit(Machine::with(Code::Retnq))?;
        Ok(self.encoder.take_buffer())
    }

    fn translate(
        &mut self,
        &Instruction { operation, target, sources: [a, b, c] }: &Instruction,
    ) -> Result<(), IcedError> {
        const LESS: u32 = 0x11;
        const LESS_OR_EQUAL: u32 = 0x12;
        const SECOND_CHOOSES: u32 = 0xb8;
        let code = self.code(operation);
        /// The instruction with these operands, of which the one in brackets may lie in memory.
        macro_rules! machine {
            ($with:ident($code:expr, $($before:expr),*; [$place:expr] $(, $after:expr)?)) => {
                match $place {
                    Place::Register(_) => Machine::$with($code, $($before,)* self.register($place) $(, $after)?),
                    _ => Machine::$with($code, $($before,)* self.memory($place) $(, $after)?),
                }?
            };
        }
        let (to, first, second) = (self.register(target), self.register(a), self.register(b));
        let machine = match operation {
            Operation::Copy if to == Register::None => {
                let store = if self.wide {
                    Code::EVEX_Vmovups_zmmm512_k1z_zmm
                } else {
                    Code::VEX_Vmovups_ymmm256_ymm
                };
                Machine::with2(store, self.memory(target), first)?
            }
            Operation::Copy => machine!(with2(code, to; [a])),
            Operation::Reciprocal => machine!(with3(code, to, to; [a])),
            Operation::MultiplyAdd | Operation::MultiplySubtract => machine!(with3(code, to, second; [c])),
            Operation::Select if self.wide => machine!(with4(code, to, second; [c], SECOND_CHOOSES)),
            Operation::Select => machine!(with4(code, to, first; [c], second)),
            Operation::Below | Operation::AtMost => {
                let relation = if operation == Operation::Below { LESS } else { LESS_OR_EQUAL };
                if self.wide {
                    self.emit(machine!(with4(code, Register::K1, first; [b], relation)))?;
                    let spread = if self.row == SLOT {
                        Code::EVEX_Vpmovm2d_zmm_kr
                    } else {
                        Code::EVEX_Vpmovm2q_zmm_kr
                    };
                    Machine::with2(spread, to, Register::K1)?
                } else {
                    machine!(with4(code, to, first; [b], relation))
                }
            }
            _ => machine!(with3(code, to, first; [b])),
        };
        self.emit(machine)
    }

    fn emit(&mut self, machine: Machine) -> Result<(), IcedError> {
        self.encoder.encode(&machine, 0).map(drop)
    }

    fn register(&self, place: Place) -> Register {
        match place {
            Place::Register(number) => {
                (if self.wide { Register::ZMM0 } else { Register::YMM0 }) + number as u32
            }
            _ => Register::None,
        }
    }

    fn memory(&self, place: Place) -> MemoryOperand {
        let (base, offset) = match place {
            Place::Frame(row) => (Register::RDI, row * self.row),
            Place::Scratch(slot) => (Register::RSI, slot * SLOT),
            Place::Constant(slot) => (Register::RDX, slot * SLOT),
            Place::Register(_) => unreachable!("a register has no address"),
        };
        MemoryOperand::with_base_displ(base, offset as i64)
    }

    #[rustfmt::skip]
    fn code(&self, operation: Operation) -> Code {
        use {Code::*, Operation::*};
        // AVX2 in single and double precision, then AVX-512 in both.
        let bitwise = |narrow, wide| [narrow, narrow, wide, wide];
        let codes = match operation {
            Add => [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256,
                EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
            Subtract => [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256,
                EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
            Multiply => [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256,
                EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
            Reciprocal => [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256,
                EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
            Min => [VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256,
                EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae],
            Max => [VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256,
                EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae],
            MultiplyAdd => [VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            MultiplySubtract => [VEX_Vfnmadd231ps_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            Below | AtMost => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
                EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
            And => bitwise(VEX_Vandps_ymm_ymm_ymmm256, EVEX_Vandps_zmm_k1z_zmm_zmmm512b32),
            Or => bitwise(VEX_Vorps_ymm_ymm_ymmm256, EVEX_Vorps_zmm_k1z_zmm_zmmm512b32),
            AndNot => bitwise(VEX_Vandnps_ymm_ymm_ymmm256, EVEX_Vandnps_zmm_k1z_zmm_zmmm512b32),
            Select => bitwise(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8),
            Copy => bitwise(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512),
            Input | Constant | Exponential => unreachable!("a program has no such step"),
        };
        codes[2 * usize::from(self.wide) + usize::from(self.row > SLOT)]
    }
}
