"""Augment an image, and compare it with its source."""

import dm_pix as pix
import jax
import numpy as np

key = jax.random.PRNGKey(0)
image = jax.random.uniform(key, (16, 16, 3))
changed = jax.jit(
    lambda x: pix.gaussian_blur(pix.random_brightness(key, pix.adjust_hue(x, 0.1), 0.1), 1.0, 3)
)(image)
assert pix.ssim(image, changed) < 0.99 < pix.ssim(image, image)
np.testing.assert_allclose(pix.hsv_to_rgb(pix.rgb_to_hsv(image)), image, atol=1e-5)
print("RESULT", float(pix.psnr(image, changed)))
