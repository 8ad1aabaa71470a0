"""Choosing a text encoder that reads a dataset's script, and reporting what an encoder does not read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from incongruity.encoders.coverage import TextProblems, find_text_problems
from incongruity.encoders.lora import LoraConfig
from incongruity.encoders.pretrained import get_short_name
from incongruity.encoders.text import TextConfig
from incongruity.errors import DataError, EncoderError
from incongruity.study import best
from incongruity.study.profiles import Profile
from incongruity.training.recipe import Recipe

MAX_UNREADABLE_SHARE = 0.2  # of the texts: from this share on, a multilingual encoder is used
MAX_LOST_SHARE = 0.5  # of the texts: above this share, training is refused
MIN_REPORTED_LETTER_SHARE = 0.25  # reported even where every single text is mostly readable
LONG_TEXT_FAMILIES = ("video", "multitask")


def adapt_text_encoder(
    recipe: Recipe, profile: Profile, texts: Sequence[str], settings: Sequence[str]
) -> tuple[Recipe, list[str]]:
    """Return `recipe` with a text encoder that reads `texts`, and the notes to print about it.

    An encoder that cannot read `MAX_UNREADABLE_SHARE` of the texts is replaced by a multilingual one that
    can, unless the user named it. The notes give any replacement, and the shares of unreadable and of
    truncated texts.

    Args:
        recipe: The model, after `best.for_corpus` and `multitask.for_corpus`.
        profile: The profile that `recipe` comes from.
        texts: The texts as the encoder gets them, so with any OCR text or transcript.
        settings: The user's `--set` strings.

    Raises:
        DataError: Most texts become unknown tokens, and the model has no other way to read them.
    """
    if recipe.text is None:
        return recipe, []
    recipe, problems, notes = choose_text_encoder(recipe, profile, texts, settings)
    assert recipe.text is not None
    if problems.lost_count > MAX_LOST_SHARE * problems.text_count and not _tolerates_unreadable_text(recipe):
        refusal = (
            f"{_describe_unreadable(recipe.text, problems)}. {_suggest_encoder(recipe, profile, texts)} "
            "The default model and --model tfidf read any script, through character n-grams."
        )
        raise DataError("\n".join([refusal, *notes]))
    return recipe, [*notes, *describe_text_problems(recipe, problems)]


def choose_text_encoder(
    recipe: Recipe, profile: Profile, texts: Sequence[str], settings: Sequence[str]
) -> tuple[Recipe, TextProblems, list[str]]:
    """Return `recipe` with the text encoder for `texts`, that encoder's problems, and notes on the choice."""
    assert recipe.text is not None
    setting_keys = {setting.partition("=")[0].strip() for setting in settings}
    config = recipe.text
    if recipe.family == "multitask" and _names_only_baseline_text(setting_keys):
        config = profile.long_text.apply_to(profile.baseline_text)  # `multitask.for_corpus` may replace it
        recipe = replace(recipe, text=config)
    problems = find_text_problems(config, texts)
    notes: list[str] = []
    if not _is_unreadable(problems) or _is_encoder_fixed(recipe, setting_keys):
        return recipe, problems, notes
    for name in _list_fallback_encoders(recipe, profile, setting_keys):
        try:
            fallback_problems = find_text_problems(replace(config, name=name), texts)
        except EncoderError as error:
            notes.append(str(error).splitlines()[0])
            continue
        if not _is_unreadable(fallback_problems):
            notes.append(
                f"{_describe_unreadable(config, problems)}, so the text encoder is {get_short_name(name)}. "
                f"--set {get_encoder_group(recipe)}.name=NAME chooses another."
            )
            return _replace_text_encoder(recipe, name), fallback_problems, notes
    return recipe, problems, notes


def summarize_text_problems(recipes: Iterable[Recipe], texts: Sequence[str]) -> list[str]:
    """Return at most two notes, with the truncated and the unreadable shares of `texts` for all `recipes`."""
    truncated, unreadable = [], []
    for recipe in recipes:
        assert recipe.text is not None
        problems, name = find_text_problems(recipe.text, texts), get_short_name(recipe.text.name)
        if problems.truncated_count:
            share = _format_percent(problems.truncated_count, problems.text_count)
            truncated.append(f"{share} at {_get_length_setting(recipe)}={recipe.text.max_tokens}")
        if problems.unreadable_count:
            unreadable.append(f"{_format_percent(problems.unreadable_count, problems.text_count)} for {name}")
        elif problems.unreadable_letter_share >= MIN_REPORTED_LETTER_SHARE:
            unreadable.append(f"{100 * problems.unreadable_letter_share:.1f} % of the letters for {name}")
    return [
        f"{title}: {'; '.join(dict.fromkeys(shares))}."
        for title, shares in (("Truncated texts", truncated), ("Texts in an unreadable script", unreadable))
        if shares
    ]


def describe_text_problems(recipe: Recipe, problems: TextProblems) -> list[str]:
    """Return a note for each kind of text that the encoder of `recipe` does not read in full."""
    assert recipe.text is not None
    config, group, notes = recipe.text, get_encoder_group(recipe), []
    letter_share = problems.unreadable_letter_share
    advice = f"--set {group}.name=NAME chooses another encoder."
    if _reads_ngrams(recipe):
        advice = f"The model's character n-grams still read them. {advice}"
    if problems.unreadable_count:
        notes.append(f"{_describe_unreadable(config, problems)}. {advice}")
    elif letter_share >= MIN_REPORTED_LETTER_SHARE:
        notes.append(
            f"{get_short_name(config.name)} cannot read the script of {100 * letter_share:.1f} % of the "
            f"texts' letters. {advice}"
        )
    if problems.truncated_count:
        notes.append(
            f"{_format_share(problems.truncated_count, problems.text_count)} are truncated at "
            f"{config.max_tokens:,} tokens. --set {_get_length_setting(recipe)}=N raises the limit"
            + ("." if config.window_tokens else ", up to the encoder's own (usually 512).")
        )
    return notes


def get_encoder_group(recipe: Recipe) -> str:
    """Return the group of settings that names the text encoder of `recipe`."""
    if isinstance(recipe.text, LoraConfig):
        return "ladder_text"
    if recipe.family == best.BEST and recipe.name != best.SAME_ENCODERS:
        return "best_text"
    if recipe.family in ("text_bert", *LONG_TEXT_FAMILIES):
        return "baseline_text"
    return "dgp_text" if recipe.family == "dgp" else "text"


def _get_length_setting(recipe: Recipe) -> str:
    return f"{'long_text' if recipe.family in LONG_TEXT_FAMILIES else get_encoder_group(recipe)}.max_tokens"


def _is_unreadable(problems: TextProblems) -> bool:
    return problems.unreadable_count >= max(MAX_UNREADABLE_SHARE * problems.text_count, 1)


def _is_encoder_fixed(recipe: Recipe, setting_keys: set[str]) -> bool:
    """Return whether the user named the encoder, or the model is the ablation with the English one."""
    groups = {get_encoder_group(recipe)}
    if recipe.family == best.BEST:  # `train` takes `text.name` for `best_text.name`
        groups.add("text")
    return _is_english_ablation(recipe) or any(f"{group}.name" in setting_keys for group in groups)


def _names_only_baseline_text(setting_keys: set[str]) -> bool:
    return "baseline_text.name" in setting_keys and "multilingual_text.name" not in setting_keys


def _is_english_ablation(recipe: Recipe) -> bool:
    return recipe.name.endswith("english")


def _reads_ngrams(recipe: Recipe) -> bool:
    return bool(getattr(recipe.model, "ngrams", False))


def _tolerates_unreadable_text(recipe: Recipe) -> bool:
    """Return whether the model is valid with an encoder that cannot read the texts."""
    return _reads_ngrams(recipe) or _is_english_ablation(recipe)


def _list_fallback_encoders(recipe: Recipe, profile: Profile, setting_keys: Iterable[str] = ()) -> list[str]:
    """Return the multilingual encoders to try, in order. One that the user named is the only candidate."""
    groups = ["multilingual_text", "best_multilingual_text"]
    if get_encoder_group(recipe) == "best_text":
        groups.reverse()
    groups = [group for group in groups if f"{group}.name" in setting_keys] or groups
    return list(dict.fromkeys(getattr(profile, group).name for group in groups))


def _suggest_encoder(recipe: Recipe, profile: Profile, texts: Sequence[str]) -> str:
    """Return a sentence that names an encoder which was checked to read `texts`, if there is one."""
    assert recipe.text is not None
    setting = f"--set {get_encoder_group(recipe)}.name"
    for name in _list_fallback_encoders(recipe, profile):
        try:
            if not _is_unreadable(find_text_problems(replace(recipe.text, name=name), texts)):
                return f"Use {setting}={name}, which reads them."
        except EncoderError:
            continue
    return f"Name an encoder that was pretrained on this script with {setting}=NAME."


def _replace_text_encoder(recipe: Recipe, name: str) -> Recipe:
    """Return `recipe` with the text encoder `name` in it and in every stage that it starts from."""
    return replace(
        recipe,
        text=recipe.text and replace(recipe.text, name=name),
        start=recipe.start and _replace_text_encoder(recipe.start, name),
    )


def _describe_unreadable(config: TextConfig, problems: TextProblems) -> str:
    share = _format_share(problems.unreadable_count, problems.text_count)
    return f"{get_short_name(config.name)} cannot read the script of {share}"


def _format_share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} texts ({_format_percent(count, total)})"


def _format_percent(count: int, total: int) -> str:
    return f"{100 * count / total:.1f} %" if 1000 * count >= total else "under 0.1 %"
