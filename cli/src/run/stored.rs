//! Values in a safetensors file. One of a single type of number is a tensor of those, with no
//! padding. Any other is a tensor of its bytes.

use wgweave::__private::ir::ScalarType;
use wgweave::lang::KernelValue;
use wgweave::{Device, TensorFile, f16};

use super::layout::Layout;
use crate::Outcome;

macro_rules! for_scalar {
    ($scalar:expr, $function:ident $arguments:tt) => {
        match $scalar {
            ScalarType::F16 => $function::<f16> $arguments,
            ScalarType::F32 => $function::<f32> $arguments,
            ScalarType::F64 => $function::<f64> $arguments,
            ScalarType::I8 => $function::<i8> $arguments,
            ScalarType::I16 => $function::<i16> $arguments,
            ScalarType::I32 => $function::<i32> $arguments,
            ScalarType::I64 => $function::<i64> $arguments,
            ScalarType::U16 => $function::<u16> $arguments,
            ScalarType::U32 | ScalarType::Bool => $function::<u32> $arguments,
            ScalarType::U64 => $function::<u64> $arguments,
            _ => $function::<u8> $arguments,
        }
    };
}

fn load<T: KernelValue>(file: &TensorFile, name: &str) -> wgweave::Result<Vec<u8>> {
    file.load::<T>(&Device::cpu()?, name)?.reinterpret::<u8>()?.to_vec()
}

fn keep<T: KernelValue>(
    file: &mut TensorFile,
    name: &str,
    shape: &[usize],
    bytes: &[u8],
) -> wgweave::Result<()> {
    file.insert(name, &Device::cpu()?.tensor(bytes)?.reinterpret::<T>()?.reshape(shape)?)
}

/// The bytes of a value, whose length settles any open array of `layout`.
pub fn read(file: &TensorFile, name: &str, layout: &mut Layout) -> Outcome<Vec<u8>> {
    let Some((scalar, _)) = layout.as_tensor() else {
        let advice = |error| {
            format!(
                "its numbers are of several types, so it takes a tensor of `u8` with its bytes, and {error}"
            )
        };
        let bytes = load::<u8>(file, name).map_err(advice)?;
        layout.fit_bytes(bytes.len());
        if layout.size() != bytes.len() {
            return Err(format!(
                "the stored tensor has {} bytes, where {} would fit; see `wgweave inspect`",
                bytes.len(),
                layout.size()
            )
            .into());
        }
        return Ok(bytes);
    };
    let packed = for_scalar!(scalar, load(file, name))?;
    layout.fit_numbers(packed.len() / scalar.bytes())?;
    let (mut bytes, mut numbers) = (vec![0; layout.size()], packed.chunks(scalar.bytes()));
    layout.for_each_number(0, &mut |offset, _| {
        numbers.next().inspect(|number| bytes[offset..][..number.len()].copy_from_slice(number));
    });
    Ok(bytes)
}

pub fn insert(
    file: &mut TensorFile,
    name: &str,
    layout: &Layout,
    bytes: &[u8],
) -> wgweave::Result<()> {
    let Some((scalar, shape)) = layout.as_tensor() else {
        return keep::<u8>(file, name, &[bytes.len()], bytes);
    };
    let mut packed = Vec::new();
    layout.for_each_number(0, &mut |offset, _| {
        packed.extend_from_slice(&bytes[offset..][..scalar.bytes()])
    });
    for_scalar!(scalar, keep(file, name, &shape, &packed))
}

/// Whether the file has a tensor of bytes under this name.
pub fn holds_bytes(file: &TensorFile, name: &str) -> bool {
    Device::cpu().is_ok_and(|cpu| file.load_rows::<u8>(&cpu, name, 0..0).is_ok())
}
