"""The sources' main claims, each with its test and margin. A source's claims are one family of tests.

Figures are × 100, and a pair of models means the first minus the second. There are five kinds of test:

- `gain`: the difference is above 0. It is ruled out below a margin, which is half the published gain, but
  at least one point and never more than that gain. With no published gain, the margin is one point.
- `same`: the difference lies within `margin` of 0.
- `at_most`: the difference is below `margin`.
- `above`: the value is above `bound`.
- `reaches`: the score is no more than one point below the published one. It needs the source's own setting.
"""

from dataclasses import dataclass
from typing import Literal

from incongruity.analysis.measures import (
    ACCURACY,
    F1,
    MACRO_F1,
    MCC,
    ROC_AUC,
    Agreement,
    Flips,
    GateEntropy,
    MeanOverTasks,
    Measure,
    OtherDomains,
    SecondHead,
    TokenWeight,
)

POINT = 1.0


@dataclass(frozen=True)
class Claim:
    """`models` are the names to try, in order, each as "model" or "model reference"; `*` matches anything.

    The source showed it on the dataset `on`. It is tested there if the study can, and else on another
    dataset, unless it is a claim about that `data_alone`. `lacking` says why no study of ours can test it.
    """

    says: str
    test: Literal["gain", "same", "at_most", "above", "reaches"]
    models: str | tuple[str, ...]
    measure: Measure
    published: float | None
    on: str
    notebook: str = ""  # if not its source's
    margin: float = POINT
    bound: float = 0.0
    data_alone: bool = False
    lacking: str = ""
    caution: str = ""

    @property
    def limits(self) -> tuple[float, float]:
        """It is seen above the first, and ruled out below the second; or else, these are its margins."""
        if self.test in ("same", "at_most"):
            return -self.margin, self.margin
        if self.test == "gain":
            return 0.0, POINT if self.published is None else min(
                self.published, max(POINT, self.published / 2)
            )
        edge = self.bound if self.test == "above" else (self.published or 0) - POINT
        return edge, edge


@dataclass(frozen=True)
class Source:
    name: str
    credit: str
    encoders: str
    notebook: str
    claims: tuple[Claim, ...]


# The datasets that the sources used, by the name that a study gives them.
DATASETS = {
    "mmsd": "MMSD with its images",
    "multibully": "all 5,793 memes of MultiBully, in one split",
    "mmhs150k": "all of MMHS150K, with its images",
    "hasoc_meme_2025": "HASOC's Bodo memes, with their images",
    "cavd": "CAVD and SocialVidMix, 6,240 clips labelled for bullying",
}
MMSD, BULLY, MMHS, HASOC, CAVD = DATASETS
NO_CLIPS = "no public copy of its clips was found"
TRANSFER = "Their sarcasm model was trained on MMSD. The name of ours says on what."
WEAK_LOSS = "A weak test: in our reconstruction this loss barely moves the streams' cosine."
OVERSAMPLED = (
    "multitask multitask-no_oversampling",
    "multitask-text_only multitask-text_only_no_oversampling",
)
SHARED = ("multitask multitask-single_task", "multitask-text_only multitask-text_only_single_task")

HCIG = Source(
    "HCIG and GCCN",
    "The paper's tables 4 to 7, and sections 5.4 and 5.5.",
    "tuned RoBERTa-base + ViT-B/16",
    "09_hcig",
    (
        Claim("HCIG reaches its score on MMSD", "reaches", "hcig", ACCURACY, 85.74, MMSD),
        Claim("GCCN reaches its score on MultiBully", "reaches", "gccn", MACRO_F1, 68.66, BULLY, "08_gccn"),
        Claim("HCIG beats late fusion", "gain", "hcig late_fusion", MACRO_F1, 4.78, BULLY),
        Claim("GCCN beats late fusion", "gain", "gccn late_fusion", MACRO_F1, 5.23, BULLY, "08_gccn"),
        Claim("GCCN's graph helps", "gain", "gccn gccn-no_graph", MACRO_F1, 0.77, MMSD, "08_gccn"),
        Claim(
            "Contradiction pooling helps",
            "gain",
            "gccn gccn-no_contradiction",
            MACRO_F1,
            1.01,
            MMSD,
            "08_gccn",
        ),
        Claim("HCIG's graphs help", "gain", "hcig hcig-no_graph", MACRO_F1, 1.03, MMSD),
        Claim("Three levels beat tokens alone", "gain", "hcig hcig-token_only", MACRO_F1, 0.26, MMSD),
        Claim("The global level helps", "gain", "hcig hcig-no_global", MACRO_F1, 1.07, MMSD),
        Claim("The image helps HCIG", "gain", "hcig hcig-text_only", MACRO_F1, 0.55, MMSD),
        Claim("HCIG's gate prefers the token level", "above", "hcig", TokenWeight(), None, MMSD),
        Claim(
            "A sarcasm model finds bullying about as well as the majority class",
            "same",
            "hcig-direct_from_*_sarcasm majority",
            ACCURACY,
            None,
            BULLY,
            "14_transfer",
            margin=5,
            caution=TRANSFER,
        ),
        Claim(
            "Starting from a sarcasm model hurts HCIG",
            "gain",
            "hcig hcig-tuned_from_*_sarcasm",
            MACRO_F1,
            5.94,
            BULLY,
            "14_transfer",
            caution=TRANSFER,
        ),
    ),
)
DGP = Source(
    "DGP",
    "Ma et al., IJCAI 2024, sections 4.4 and 4.5. Our copy lacks the tables, so the score is second-hand "
    "and the ablations have directions only. The model is our reconstruction.",
    "BERT-base + ViT on detected objects",
    "10_dgp",
    (
        Claim("DGP reaches its score on MMSD", "reaches", "dgp", ACCURACY, 87.21, MMSD),
        Claim(
            "DGP beats other fusions",
            "gain",
            "dgp late_fusion",
            ACCURACY,
            0.96,
            MMSD,
            caution="The published gain is over the best of its own baselines, which we have not built.",
        ),
        Claim(
            "The multiplicative rule beats a sum", "gain", "dgp dgp-no_multiplicative", ACCURACY, None, MMSD
        ),
        Claim("The generated features help", "gain", "dgp dgp-no_generated", ACCURACY, None, MMSD),
        Claim(
            "Generated text matters more than the generated image",
            "gain",
            "dgp-no_image_gen dgp-no_text_gen",
            ACCURACY,
            None,
            MMSD,
        ),
        Claim("The text's own branch helps", "gain", "dgp dgp-no_text", ACCURACY, None, MMSD),
        Claim("The image's own branch helps", "gain", "dgp dgp-no_image", ACCURACY, None, MMSD),
        Claim("δ = 0.8 beats δ = 0.1", "gain", "dgp dgp-delta01", ACCURACY, None, MMSD),
    ),
)
HATEFUSION = Source(
    "HateFusion",
    "The repository's findings and its table of runs.",
    "Twitter-RoBERTa + CLIP ViT-B/16, with LoRA on all layers",
    "06_mvp_ladder",
    (
        Claim("The text model reaches its score on MMHS150K", "reaches", "mvp1", ROC_AUC, 74.31, MMHS),
        Claim(
            "On MMHS150K, fusion does not pass the text model",
            "at_most",
            "mvp4 mvp1",
            ROC_AUC,
            -0.31,
            MMHS,
            data_alone=True,
        ),
        Claim("The gate adds nothing to concatenation", "at_most", "mvp4 mvp2", ROC_AUC, -0.11, MMHS),
        Claim("A LoRA rank of 64 adds nothing", "at_most", "mvp4-rank64 mvp4", ROC_AUC, -0.16, MMHS),
        Claim(
            "Switching the identity term off changes nothing",
            "same",
            "mvp4_iwccs mvp4_iwccs-bias_off",
            ROC_AUC,
            0.0,
            MMHS,
            "07_identity_attention",
        ),
        Claim(
            "LayerNorm and centring keep the gate from collapsing",
            "gain",
            "mvp4_iwccs mvp4_iwcc",
            GateEntropy(),
            93.7,
            MMHS,
            "07_identity_attention",
        ),
        Claim(
            "LayerNorm and centring lift the second head",
            "gain",
            "mvp4_iwccs mvp4_iw",
            SecondHead(),
            5.02,
            MMHS,
            "07_identity_attention",
        ),
        Claim(
            "The gated variants agree on over 97 % of posts",
            "above",
            "mvp4_iwccs mvp4",
            Agreement(),
            98.0,
            MMHS,
            "15_modality_reliance",
            bound=97,
            caution="The published figure is the lowest of its six pairs, and ours is of one pair.",
        ),
        Claim(
            "Masking identity terms flips over 15 % of decisions",
            "above",
            ("mvp4_iwccs", "mvp1"),
            Flips(),
            36.91,
            MMHS,
            "16_bias",
            bound=15,
        ),
    ),
)
MULTITASK = Source(
    "The multi-task meme model",
    "CNLP-UPES at HASOC-Meme 2025: its result and its ablation study.",
    "BERT + ResNet",
    "11_multitask_memes",
    (
        Claim(
            "It reaches its score on Bodo",
            "reaches",
            "multitask",
            MACRO_F1,
            60.92,
            HASOC,
            lacking="the shared task's test rows come without labels",
        ),
        Claim(
            "Fusion beats the text alone",
            "gain",
            "multitask multitask-text_only",
            MeanOverTasks(),
            6.7,
            HASOC,
        ),
        Claim(
            "Fusion beats the image alone",
            "gain",
            "multitask multitask-image_only",
            MeanOverTasks(),
            11.1,
            HASOC,
        ),
        Claim("Oversampling helps", "gain", OVERSAMPLED, MeanOverTasks(), 3.6, HASOC),
        Claim(
            "Sharing layers between tasks helps",
            "gain",
            SHARED,
            MeanOverTasks(),
            None,
            HASOC,
            caution="The source says so in its method, and ran no ablation of it.",
        ),
    ),
)
VIDEO = Source(
    "The short-video model",
    "Mazhar et al., PLoS One 2026, sections 4 and 5. The model is our reconstruction.",
    "ResNet-50 + BiLSTM + BERT",
    "12_short_video",
    (
        Claim("It reaches its score", "reaches", "video", ACCURACY, 91.6, CAVD, lacking=NO_CLIPS),
        Claim("It beats early fusion", "gain", "video video-early_fusion", ROC_AUC, 7.0, CAVD),
        Claim("It beats the caption alone", "gain", "video video-caption_only", ROC_AUC, 12.0, CAVD),
        Claim(
            "The consistency loss helps",
            "gain",
            "video video-no_consistency",
            F1,
            7.1,
            CAVD,
            caution=WEAK_LOSS,
        ),
        Claim("Attention over the streams helps", "gain", "video video-no_attention", MCC, None, CAVD),
        Claim(
            "It loses under 2 points on another platform",
            "at_most",
            "video video-from_*",
            OtherDomains(),
            None,
            CAVD,
            margin=2,
            caution="One domain is trained on, which need not be a platform, and it has fewer clips.",
        ),
    ),
)
SOURCES = (HCIG, DGP, HATEFUSION, MULTITASK, VIDEO)
