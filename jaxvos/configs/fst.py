"""FST: Papazoglou and Ferrari, "Fast Object Segmentation in Unconstrained Video", ICCV 2013."""

from ml_collections import ConfigDict

from jaxvos.rules import POSITIVE, Rule, at_least, one_of


def get_config() -> ConfigDict:
    """Returns a fresh copy of the settings."""
    return ConfigDict(
        {
            "recipe": "fst",
            "motion": {
                # Each frame's flow is scaled until this share of its pixels has a strong bₘ.
                # With 0 it is taken in the source's pixels, as in the paper.
                "boundary_share": 0.02,
                # But a ‖∇flow‖ under this is never scaled up to be strong.
                "noise": 0.05,
                "boundaries": {
                    # λᵐ in bₘ = 1 − exp(−λᵐ ‖∇flow‖).
                    "gradient_rate": 0.7,
                    # λ^θ in b_θ = 1 − exp(−λ^θ angle²).
                    "angle_rate": 1.0,
                    # A pixel is rated 0 up to this bₘ, and bₘ · b_θ from there.
                    "weak": 0.25,
                    # Above this bₘ it is rated bₘ.
                    "strong": 0.6,
                },
                # A pixel rated above this is a motion boundary.
                "threshold": 0.5,
                # A pixel is inside if this many of its 8 rays cross boundaries oddly often.
                "votes": 5,
            },
            "location": {
                # γ: how much of the accumulated inside share reaches the next frame.
                "rate": 0.8,
                # λ^ψ: a superpixel passes on exp(−λ^ψ · its mean ‖∇flow‖) of that.
                "distrust": 0.5,
                # The prior is 1 from this share of the frame's greatest sum.
                "saturation": 0.75,
            },
            # The first colour models learn the object from superpixels with more than this share
            # inside, and the background from those with less than that.
            "object_seed": 0.2,
            "background_seed": 0.05,
            # Colour models and labels are updated in turn, at most this many times.
            "rounds": 4,
            "spacetime": {
                # The longer side of the frames that are worked on, in pixels.
                "side": 428,
                # The arguments of `dense_flow`.
                "flow": {"level": 0, "stride": 3, "refinements": 8},
                # A frame whose detail matches the previous frame's less than this starts a shot.
                "cut_match": 0.45,
                # At most this many a frame.
                "superpixels": 1000,
                # Raising this makes them rounder.
                "compactness": 0.1,
                # "fst" scales an edge by nearness or by the share that flows; "wang" does not.
                "edges": "fst",
                # The weights of edges within a frame and between frames. Both are Wang's 2λₚ.
                "spatial_weight": 1.0,
                "temporal_weight": 4.0,
                # The weight of the prior against colour: Wang's λₒ.
                "prior_weight": 1.0,
                # No label's prior is less than this.
                "prior_floor": 0.001,
                "colour": {
                    # Gaussians in an object's model, and in the background's.
                    "components": 5,
                    "background_components": 8,
                    # Of expectation-maximisation.
                    "iterations": 5,
                    # Added to each variance, in squared 8-bit levels.
                    "ridge": 4.0,
                    # The weight of a uniform density added to each model, for unseen colours.
                    "outliers": 0.01,
                },
                # "cut" is exact for two labels, and alpha expansion for more. Or "mean_field".
                "solver": "cut",
                # A video fails if a cut has not converged after this many rounds.
                "max_rounds": 1000,
                # Sweeps of the mean field.
                "mean_field_iterations": 30,
                # Frames that are labelled together, and how many of them the next window redoes.
                "window": 48,
                "overlap": 8,
            },
        }
    )


def check(config: ConfigDict, section: str = "") -> None:
    """Raises `UsageError`, naming the first field that is wrong, after the prefix `section`."""
    at_least(1).check(config, "rounds", section)
    Rule("from 0 to 1", lambda x: 0 <= x <= 1).check(config, "motion.boundary_share", section)
    check_spacetime(config.spacetime, f"{section}spacetime.")


def check_spacetime(config: ConfigDict, section: str = "spacetime.") -> None:
    """Like `check`, for the `spacetime` settings alone."""
    one_of("fst", "wang").check(config, "edges", section)
    one_of("cut", "mean_field").check(config, "solver", section)
    POSITIVE.check(
        config,
        "side superpixels compactness prior_floor "
        "colour.components colour.background_components colour.ridge colour.outliers",
        section,
    )
    at_least(0).check(
        config, "spatial_weight temporal_weight mean_field_iterations overlap", section
    )
    # Otherwise the next window would start where this one did.
    advances = Rule("at least spacetime.overlap plus 2", lambda x: x >= config.overlap + 2)
    advances.check(config, "window", section)
