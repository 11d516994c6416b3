//! The TOSA delegates of a `.pte` file, with the scales that the calls around them hold.
//!
//! The numbers of the fields are those of ExecuTorch's `schema/program.fbs`.

use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Quoted, Result};
use crate::format::flatbuffer::{FlatBuffer, ReadResult, damaged};
use crate::graph::Graph;
use crate::tensor::{Buffer, Quantization};

const TOSA_BACKEND: &str = "TOSABackend";

// The codes of the unions `KernelTypes` and `InstructionArguments`.
const INT: u8 = 2;
const DOUBLE: u8 = 4;
const KERNEL_CALL: u8 = 1;
const DELEGATE_CALL: u8 = 2;

/// One TOSA partition of a program.
pub(in crate::format) struct Delegate {
    /// The name of the method that it is a part of.
    pub method: String,
    /// A `.tosa` file.
    pub graph: Buffer,
    /// For each input and then each output, how the program quantises or dequantises it.
    arguments: Vec<Option<Quantization>>,
}

impl Delegate {
    /// The graph, whose inputs and outputs know their scales.
    pub fn read(self) -> Result<Graph> {
        let mut graph = crate::format::graph::read(&self.graph)?;
        let interface = [&graph.main().inputs[..], &graph.main().outputs].concat();
        if interface.len() == self.arguments.len() {
            for (id, quantization) in interface.into_iter().zip(self.arguments) {
                quantization.inspect(|&quantization| graph.set_quantization(id, quantization));
            }
        }
        Ok(graph)
    }
}

pub(in crate::format) fn is_program(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, b'E', b'T', b'0'..=b'9', b'0'..=b'9', ..])
}

/// The program's TOSA delegates, of which there is at least one.
pub(in crate::format) fn delegates(file: &Buffer) -> Result<Vec<Delegate>> {
    if !file.bytes()[4..].starts_with(b"ET12") {
        return Err(Error::Format("this version of ExecuTorch's format is not ET12".into()));
    }
    let program = FlatBuffer::read(file.bytes(), |buffer| Reader { buffer }.program());
    let Program { calls, data } =
        program.map_err(|cause| damaged(cause).about("ExecuTorch program"))?;
    let (ours, others): (Vec<_>, Vec<_>) =
        calls.into_iter().partition(|call| call.backend == TOSA_BACKEND);
    if ours.is_empty() {
        let others: BTreeSet<_> =
            others.iter().map(|call| Quoted(&call.backend).to_string()).collect();
        let others = match Vec::from_iter(others).join(", ") {
            names if names.is_empty() => "nothing in it is delegated".into(),
            names => format!("it delegates only to {names}"),
        };
        return Err(Error::Input(format!(
            "this ExecuTorch program has no TOSA partition: {others}. Lower it with TOSAPartitioner, \
             or give the folder that `dump_intermediate_artifacts_to` fills"
        )));
    }
    let delegate = |Call { method, location: (kind, index), arguments, .. }: Call| {
        let range = data.get(usize::from(kind)).and_then(|ranges| ranges.get(index));
        let graph = range.and_then(|&(start, len)| file.slice(start..start.checked_add(len)?));
        let graph = graph.ok_or_else(|| {
            Error::Format("the file is truncated or damaged: a partition is not within it".into())
        })?;
        Ok(Delegate { method, graph, arguments })
    };
    ours.into_iter().map(delegate).collect()
}

struct Program {
    calls: Vec<Call>,
    /// The start and the length of each piece of inline data, and then of each segment.
    data: [Vec<(usize, usize)>; 2],
}

/// A delegate, as a method calls it.
struct Call {
    method: String,
    backend: String,
    /// Its data's place in [`Program::data`].
    location: (u8, usize),
    arguments: Vec<Option<Quantization>>,
}

/// The position of a field, if it is present.
type Field = Option<usize>;

/// A field that is absent reads as zero, or as empty.
struct Reader<'a> {
    buffer: FlatBuffer<'a>,
}

impl Reader<'_> {
    fn table<const N: usize>(&mut self, field: Field) -> ReadResult<[Field; N]> {
        let fields = field.map(|position| self.buffer.fields(position, N)).transpose()?;
        Ok(std::array::from_fn(|i| fields.as_ref()?[i]))
    }

    fn scalar<const N: usize>(&mut self, field: Field) -> ReadResult<[u8; N]> {
        field.map_or(Ok([0; N]), |position| self.buffer.scalar(position))
    }

    fn index(&mut self, field: Field) -> ReadResult<usize> {
        Ok(u32::from_le_bytes(self.scalar(field)?) as usize)
    }

    fn size(&mut self, field: Field) -> ReadResult<usize> {
        Ok(u64::from_le_bytes(self.scalar(field)?).try_into().unwrap_or(usize::MAX))
    }

    fn string(&mut self, field: Field) -> ReadResult<String> {
        field.map_or(Ok(String::new()), |position| self.buffer.string(position))
    }

    /// A vector of tables or of 32-bit numbers.
    fn list<T>(
        &mut self,
        field: Field,
        mut read: impl FnMut(&mut Self, Field) -> ReadResult<T>,
    ) -> ReadResult<Vec<T>> {
        let bytes = field.map_or(Ok(0..0), |position| self.buffer.vector(position, 4))?;
        bytes.step_by(4).map(|position| read(self, Some(position))).collect()
    }

    fn program(&mut self) -> ReadResult<Program> {
        let [_, methods, _, inline_data, segments] = self.table(Some(0))?;
        let inline_data = self.list(inline_data, |reader, entry| {
            let [bytes] = reader.table(entry)?;
            let bytes = bytes.map_or(Ok(0..0), |position| reader.buffer.vector(position, 1))?;
            Ok((bytes.start, bytes.len()))
        })?;
        // Segments follow the FlatBuffer, and a header after its identifier says where they start.
        let has_header = &self.scalar(Some(8))? == b"eh00";
        let base = self.size(has_header.then_some(24))?;
        let segments = self.list(segments, |reader, segment| {
            let [offset, size] = reader.table(segment)?;
            Ok((base.saturating_add(reader.size(offset)?), reader.size(size)?))
        })?;
        let calls = self.list(methods, Self::method)?.into_iter().flatten().collect();
        Ok(Program { calls, data: [inline_data, segments] })
    }

    fn method(&mut self, method: Field) -> ReadResult<Vec<Call>> {
        let [name, _, values, _, _, chains, operators, delegates] = self.table(method)?;
        let numbers = self.list(values, Self::number)?;
        let operators = self.list(operators, |reader, operator| {
            let [name] = reader.table(operator)?;
            reader.string(name)
        })?;
        let instructions = self.list(chains, |reader, chain| {
            let [_, _, instructions] = reader.table(chain)?;
            reader.list(instructions, Self::instruction)
        })?;

        let (mut quantizations, mut arguments_of) = (HashMap::new(), HashMap::new());
        for (kind, callee, arguments) in instructions.into_iter().flatten() {
            if kind == DELEGATE_CALL {
                arguments_of.entry(callee).or_insert(arguments);
            } else if let Some(operator) = operators.get(callee).filter(|_| kind == KERNEL_CALL) {
                quantizations.extend(quantized_value(operator, &arguments, &numbers));
            }
        }
        let mut position = 0;
        self.list(delegates, |reader, delegate| {
            let [backend, data] = reader.table(delegate)?;
            let [kind, index] = reader.table(data)?;
            let arguments = arguments_of.remove(&position).unwrap_or_default();
            position += 1;
            Ok(Call {
                method: reader.string(name)?,
                backend: reader.string(backend)?,
                location: (u8::from_le_bytes(reader.scalar(kind)?), reader.index(index)?),
                arguments: arguments.iter().map(|id| quantizations.get(id).copied()).collect(),
            })
        })
    }

    /// One of a method's values, if it is a number.
    fn number(&mut self, value: Field) -> ReadResult<Option<f64>> {
        let [kind, table] = self.table(value)?;
        let [kind] = self.scalar(kind)?;
        let [number] = self.table(table)?;
        Ok(match kind {
            INT => Some(i64::from_le_bytes(self.scalar(number)?) as f64),
            DOUBLE => Some(f64::from_le_bytes(self.scalar(number)?)),
            _ => None,
        })
    }

    /// The kind of an instruction and, for a call, what it calls and with which values.
    fn instruction(&mut self, instruction: Field) -> ReadResult<(u8, usize, Vec<usize>)> {
        let [kind, call] = self.table(instruction)?;
        let [kind] = self.scalar(kind)?;
        let [callee, arguments] = self.table(call.filter(|_| kind <= DELEGATE_CALL))?;
        Ok((kind, self.index(callee)?, self.list(arguments, Self::index)?))
    }
}

/// The integer tensor that a kernel makes from floats or turns into floats, and how.
fn quantized_value(
    operator: &str,
    arguments: &[usize],
    numbers: &[Option<f64>],
) -> Option<(usize, Quantization)> {
    let &[input, scale, zero_point, least, greatest, .., output] = arguments else { return None };
    let codes = match operator.rsplit("::").next()? {
        "quantize_per_tensor" => output,
        "dequantize_per_tensor" => input,
        _ => return None,
    };
    let number = |value: usize| numbers.get(value).copied().flatten();
    let quantization = Quantization {
        scale: number(scale)?,
        zero_point: number(zero_point)? as i64,
        codes: (number(least)? as i64, number(greatest)? as i64),
    };
    Some((codes, quantization))
}
