//! `wgweave run`.
//!
//! - `argument`: what is passed for each binding, and what comes back.
//! - `json`, `stored`: that as text, and in a safetensors file.
//! - `layout`: where the numbers of a value lie.
//! - `texture`: the arguments that are textures.

mod argument;
mod json;
mod layout;
mod stored;
mod texture;

use std::fmt::Write;
use std::path::PathBuf;

use argument::{Argument, Given};
use wgweave::{Args, BindingKind, Device, Grid, Kernel, TensorFile};

use crate::shader::ShaderFile;
use crate::{FORMAT_VERSION, Outcome, note, print};

/// The most characters of one result that are printed without `--json`.
const MAX_SHOWN: usize = 4000;

#[derive(clap::Args)]
#[command(after_help = "\
Values:
  n=4  scale=0.5  x=1,2,3     numbers; a flat list fills any type, number by number
  p='{\"id\":1,\"at\":[0,1,2]}'   JSON, with an object for a struct
  out=zeros:1000              a buffer of zeros, with this many elements; `zeros` if its size is fixed
  image=zeros:64x48           a blank texture; JSON gives one as rows of pixels
  x=@weights                  the tensor of this name in --inputs
  smp=linear,repeat           a sampler: linear or nearest, and clamp, repeat or mirror")]
pub struct Options {
    /// A WGSL file
    file: PathBuf,
    /// Arguments, by their names in the shader
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// The entry point, if there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Invocations, as 1000 or 64x48 [default: one for each element of the first output]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "groups")]
    threads: Option<Size>,
    /// Workgroups, in place of invocations
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    groups: Option<Size>,
    /// auto, gpu, cpu, checked, or an adapter's number or name
    #[arg(long, default_value = "auto")]
    device: String,
    /// A safetensors file, whose tensors serve the arguments of their names
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
    /// Save the results to this safetensors file, and do not print them
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

/// One, two or three sizes.
#[derive(Clone)]
struct Size(Vec<u32>);

impl Size {
    fn padded(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.0.get(axis).copied().unwrap_or(1))
    }
}

fn parse_size(text: &str) -> Result<Size, String> {
    let sizes: Result<Vec<_>, _> =
        text.split(['x', 'X', '×', ',']).map(|it| it.trim().replace('_', "").parse()).collect();
    let sizes = sizes.ok().filter(|sizes| sizes.len() <= 3);
    sizes.map(Size).ok_or_else(|| {
        "write one to three whole numbers below 4294967296, as in 1000 or 64x48".to_owned()
    })
}

fn open(name: &str) -> wgweave::Result<Device> {
    match &name.to_lowercase()[..] {
        "auto" => Device::auto(),
        "gpu" => Device::gpu(),
        "cpu" => Device::cpu(),
        "checked" => Device::checked(),
        _ => name.parse().map_or_else(|_| Device::by_name(name), Device::by_index),
    }
}

/// What the command line gives, and then what the file has for the names that are left.
fn gather<'a>(
    options: &'a Options,
    kernel: &'a Kernel,
    inputs: Option<&'a TensorFile>,
) -> Outcome<Vec<(&'a str, Given<'a>)>> {
    let mut all = Vec::new();
    for argument in &options.arguments {
        let (name, value) = argument
            .split_once('=')
            .ok_or_else(|| format!("`{argument}` is no argument; write NAME=VALUE"))?;
        all.push((
            name.trim(),
            match value.trim().strip_prefix('@') {
                Some(stored) => Given::Stored(
                    inputs.ok_or_else(|| {
                        format!("`{argument}` names a stored tensor; give its file with `--inputs`")
                    })?,
                    stored,
                ),
                None => Given::Text(value.trim()),
            },
        ));
    }
    for name in kernel.bindings().iter().chain(kernel.optional_bindings()).map(|it| it.name()) {
        let file =
            inputs.filter(|file| file.shape(name).is_some() && all.iter().all(|it| it.0 != name));
        all.extend(file.map(|file| (name, Given::Stored(file, name))));
    }
    Ok(all)
}

pub fn run(options: &Options, as_json: bool) -> Outcome {
    let kernel = ShaderFile::open(&options.file)?.kernel(options.entry.as_deref())?;
    let (inputs, device) =
        (options.inputs.as_ref().map(TensorFile::open).transpose()?, open(&options.device)?);
    let mut arguments = Vec::new();
    for (name, given) in gather(options, &kernel, inputs.as_ref())? {
        let argument = match kernel.binding_named(name) {
            Some((_, binding)) => Argument::new(&device, binding, given)
                .map_err(|error| format!("`{name}`: {error}"))?,
            // The launch says what there is instead.
            None => Argument::Bytes(Vec::new()),
        };
        arguments.push((name, argument));
    }
    let outputs = kernel.bindings().iter().filter(|it| it.kind() == BindingKind::ReadWrite);
    let outputs: Vec<_> = outputs
        .filter_map(|binding| arguments.iter().position(|it| it.0 == binding.name()))
        .collect();

    let grid = match (&options.threads, &options.groups) {
        (Some(threads), _) => Grid::threads(threads.padded()),
        (_, Some(groups)) => Grid::groups(groups.padded()),
        _ => {
            match outputs.iter().find_map(|&it| Some((arguments[it].0, arguments[it].1.extent()?)))
            {
                Some((name, extent)) => {
                    note(&format!(
                        "running one invocation for each element of `{name}`; `--threads` or `--groups` changes that"
                    ));
                    Grid::threads(extent)
                }
                None => Grid::groups(1),
            }
        }
    };
    let args =
        Args::from_iter(arguments.iter_mut().map(|(name, argument)| (*name, argument.arg())));
    device.execute_named(&kernel, grid, args)?;
    device.synchronize()?;

    let (mut file, mut results) = (TensorFile::new(), Vec::new());
    for (name, argument) in outputs.into_iter().map(|it| &arguments[it]) {
        let (layout, bytes) = argument.read()?;
        match options.save {
            Some(_) => stored::insert(&mut file, name, layout, &bytes)?,
            None => results.push((*name, json::write(layout, &bytes))),
        }
    }
    if let Some(path) = &options.save {
        file.save(path)?;
        note(&format!(
            "saved {} to `{}`",
            Vec::from_iter(file.names().map(|it| format!("`{it}`"))).join(", "),
            path.display()
        ));
    }
    match as_json {
        true => print(&report(&kernel, &device, &results)?),
        false => results
            .iter()
            .try_for_each(|(name, value)| print(&format!("{name} = {}", shortened(value)))),
    }
}

fn shortened(value: &str) -> String {
    match value[..value.floor_char_boundary(MAX_SHOWN)]
        .rfind(',')
        .filter(|_| value.len() > MAX_SHOWN)
    {
        Some(end) => format!("{}, ... (`--json` or `--save` gives it all)", &value[..end]),
        None => value.to_owned(),
    }
}

/// `results` are JSON already.
fn report(kernel: &Kernel, device: &Device, results: &[(&str, String)]) -> Outcome<String> {
    let [entry, device] = [kernel.name(), &device.info().to_string()].map(serde_json::Value::from);
    let mut text = format!(
        "{{\"version\": {FORMAT_VERSION}, \"entry_point\": {entry}, \"device\": {device}, \"results\": {{"
    );
    for (position, (name, value)) in results.iter().enumerate() {
        write!(
            text,
            "{}{}: {value}",
            if position == 0 { "" } else { ", " },
            serde_json::Value::from(*name)
        )?;
    }
    Ok(text + "}}")
}
