//! What can be measured, and what each clock then sees.

use std::fmt;

use wgweave::Device;

use crate::Outcome;

#[derive(Clone, PartialEq)]
pub enum End {
    Host,
    /// With its number in `wgweave info`.
    Device(usize, Device),
}

impl End {
    pub fn device(&self) -> Option<&Device> {
        match self {
            Self::Host => None,
            Self::Device(_, device) => Some(device),
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Device(index, _) => index.fmt(f),
        }
    }
}

/// Opens each adapter once, however it is named.
#[derive(Default)]
pub struct Ends(Vec<End>);

impl Ends {
    pub fn best(&mut self) -> Outcome<End> {
        Ok(self.keep(Device::gpu()?))
    }

    pub fn named(&mut self, name: &str) -> Outcome<End> {
        Ok(match name.trim().parse() {
            Ok(index) => self.keep(Device::by_index(index)?),
            Err(_) if ["host", "cpu"].contains(&&*name.trim().to_lowercase()) => End::Host,
            Err(_) => self.keep(Device::by_name(name)?),
        })
    }

    /// The host first. With no adapter, asking for one gives the error that says what to install.
    pub fn all(&mut self) -> Outcome<Vec<End>> {
        let devices = (0..Device::adapters().len().max(1))
            .map(|index| Ok(self.keep(Device::by_index(index)?)));
        [Ok(End::Host)].into_iter().chain(devices).collect()
    }

    fn keep(&mut self, device: Device) -> End {
        let index = device.info().index.unwrap_or_default();
        let is_same = |end: &&End| matches!(end, End::Device(other, _) if *other == index);
        self.0
            .iter()
            .find(is_same)
            .cloned()
            .unwrap_or_else(|| self.0.push_mut(End::Device(index, device)).clone())
    }
}

#[derive(PartialEq)]
pub enum Case {
    OneWay(End, End),
    BothWays(End, End),
    KernelRead(End),
    KernelWrite(End),
}

impl Case {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::OneWay(..) => "one_way",
            Self::BothWays(..) => "both_ways",
            Self::KernelRead(_) => "kernel_read",
            Self::KernelWrite(_) => "kernel_write",
        }
    }

    pub fn ends(&self) -> [&End; 2] {
        match self {
            Self::OneWay(a, b) | Self::BothWays(a, b) => [a, b],
            Self::KernelRead(end) | Self::KernelWrite(end) => [end, end],
        }
    }

    /// Where it holds its size, once for each time.
    pub fn holders(&self) -> Vec<&End> {
        match self {
            Self::OneWay(a, b) => vec![a, b],
            Self::BothWays(a, b) => vec![a, b, b, a],
            Self::KernelRead(end) | Self::KernelWrite(end) => vec![end],
        }
    }

    pub fn devices(&self) -> Vec<&Device> {
        let mut devices: Vec<_> = self.ends().into_iter().filter_map(End::device).collect();
        devices.dedup();
        devices
    }

    /// What the host's clock measures, and what the GPU's timestamps do.
    pub fn meanings(&self) -> (&'static str, Option<&'static str>) {
        const BY_KERNEL: &str = "the launch, the kernel and the wait for it";
        match (self, self.ends()) {
            (Self::KernelRead(_) | Self::KernelWrite(_), _) => {
                (BY_KERNEL, Some("the kernel alone"))
            }
            (_, [End::Host, End::Host]) => {
                ("a copy in ordinary memory, by one thread for each way", None)
            }
            (_, [a, b]) if a == b => (
                "the whole copy; each byte is read and written, and counted once",
                Some("the copying kernel alone"),
            ),
            (Self::OneWay(End::Host, _), _) => (
                "the whole way, from ordinary memory into a tensor",
                Some(
                    "staging buffer to tensor; staging may be in the GPU's memory, so this may not cross the bus",
                ),
            ),
            (Self::OneWay(_, End::Host), _) => (
                "the whole way, from a tensor into ordinary memory",
                Some("tensor to staging buffer, without the host's copy out of it"),
            ),
            (_, [End::Host, _] | [_, End::Host]) => (
                "an upload and a download from two threads, with the bytes of both",
                Some(
                    "the staging copies of both, which take turns; the upload's may not cross the bus",
                ),
            ),
            _ => (
                "the whole way from tensor to tensor, through the host",
                Some(
                    "the staging copies of both devices, added up; the upload's may not cross the bus",
                ),
            ),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |end: &End| if *end == End::Host { end.to_string() } else { format!("device {end}") };
        let [a, b] = self.ends().map(name);
        match self {
            Self::OneWay(..) if a == b => write!(f, "within {a}"),
            Self::OneWay(..) => write!(f, "{a} to {b}"),
            Self::BothWays(..) if a == b => write!(f, "within {a}, both ways"),
            Self::BothWays(..) => write!(f, "{a} and {b}, both ways"),
            Self::KernelRead(_) => write!(f, "kernel reads on {a}"),
            Self::KernelWrite(_) => write!(f, "kernel writes on {a}"),
        }
    }
}
