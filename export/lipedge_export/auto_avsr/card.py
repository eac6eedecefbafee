"""What is said of an imported Auto-AVSR model: its credit, its terms and its model card."""

from torch import nn

CREDIT = "Auto-AVSR (Ma and others, 2023), trained by its authors on LRS2, LRS3 and other corpora"
TERMS = (
    "The weights are their authors', and lipedge's licence does not cover them. The 2023 "
    "checkpoints are for non-commercial use only. The 2025 checkpoints may be bound by the terms "
    "of their training data. Read the terms where you downloaded them before you use or share "
    "this folder."
)
ACCURACY = (
    "We could not obtain the published weights. With stand-in weights, lipedge's numbers match "
    "those of the authors' code. The accuracy is the authors' own, and was not measured by us."
)


def model_card(checkpoint: str, network: nn.Module) -> str:
    millions = sum(weights.numel() for weights in network.parameters()) / 1e6
    return f"""# Auto-AVSR

Captions of free English speech, from anyone's lips. Imported from `{checkpoint}`
({millions:.1f} million parameters) with `lipedge import auto-avsr`.

## Accuracy

{ACCURACY}

On LRS3 the authors report a word error rate of 20.3% for `vsr_trlrs2lrs3vox2avsp_base.pth`. Their
19.1% for `LRS3_V_WER19.1` needs a separate language model, which lipedge does not run. They search
with a beam of 40; this folder's beam is in its manifest. Expect more errors on less tidy video.

To measure it on clips of your own, list them in a table with the columns `path` and `text`:

```sh
lipedge eval clips.csv --model THIS_FOLDER
```

The output is a caption: it carries no intent, and doubtful words are marked. The confidence under
which a word is doubtful was not fitted to any data.

## Terms

{TERMS}

## Credit

{CREDIT}: <https://github.com/mpc001/auto_avsr>.
"""
