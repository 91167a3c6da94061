//! The exact revisions and files of the models that circlet downloads by default.

pub(crate) struct ModelPin {
    pub repository: &'static str,
    /// A commit of the repository.
    pub revision: &'static str,
    /// Each file's name and SHA-256. A file that is not listed is checked against the checksum that the hub states.
    pub files: &'static [(&'static str, &'static str)],
}

const PINS: &[ModelPin] = &[
    ModelPin {
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        revision: "31b70e2e869a7173562077fd711b654946d38674",
        files: &[
            ("config.json", "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
            ("model.safetensors", "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
            ("tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
        ],
    },
    ModelPin {
        repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        files: &[
            ("config.json", "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
            ("model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
            ("tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
        ],
    },
    ModelPin {
        repository: "openai/whisper-base",
        revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
        files: &[
            ("config.json", "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1"),
            ("model.safetensors", "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"),
            ("preprocessor_config.json", "9b5cd03a36fbb8a627c64d98a5b5b126ead95a77720723944487311f0110b666"),
            ("tokenizer.json", "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"),
        ],
    },
];

impl ModelPin {
    /// The hub ignores the case of a repository's name, and so does this.
    pub fn of(repository: &str) -> Option<&'static Self> {
        PINS.iter().find(|pin| pin.repository.eq_ignore_ascii_case(repository))
    }

    pub fn sha256(&self, file: &str) -> Option<&'static str> {
        self.files.iter().find(|(name, _)| *name == file).map(|(_, sha256)| *sha256)
    }
}
