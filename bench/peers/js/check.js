/** @import { Actor } from "./peer.js" */
/** @import { Frame, Settings } from "./scene.js" */

/**
 * Returns the first way in which a mirror is not what a test of every object finds, or nothing. It
 * shares no code with the adapters.
 * @param {Settings} settings
 * @param {Frame} frame
 * @param {number} client
 * @param {Map<number, Actor>} mirror
 * @param {number} blur how near to the edge of the view, in metres, an object may be on either side
 */
export function fault(
  { radius, stepsPerMetre, stepsPerTurn },
  { id, x, y, z, yaw, health, eyes },
  client,
  mirror,
  blur,
) {
  const [eyeX, eyeY, eyeZ] = eyes.subarray(3 * client);
  let visible = 0;
  for (let slot = 0; slot < id.length; slot++) {
    const dx = x[slot] - eyeX;
    const dy = y[slot] - eyeY;
    const dz = z[slot] - eyeZ;
    const got = mirror.get(id[slot]);
    const reach = got ? radius + blur : radius - blur;
    if (id[slot] === 0 || !(dx * dx + dy * dy + dz * dz <= reach * reach)) continue;
    visible++;
    if (!got) return `it lacks object ${id[slot]}`;
    const right =
      near(got.x, x[slot] * stepsPerMetre, 65536) &&
      near(got.y, y[slot] * stepsPerMetre, 65536) &&
      near(got.z, z[slot] * stepsPerMetre, 65536) &&
      near(got.yaw, (yaw[slot] / (2 * Math.PI)) * stepsPerTurn, stepsPerTurn) &&
      got.health === health[slot];
    if (!right) {
      const want = [x, y, z, yaw, health].map((column) => column[slot]);
      return `object ${id[slot]} is ${JSON.stringify(got)} in steps, and should be ${want.join(", ")} in metres and radians`;
    }
  }
  return mirror.size === visible ? undefined : `it has ${mirror.size} objects, and should have ${visible}`;
}

/**
 * Tells whether two values on a circle are within half a step.
 * @param {number} got
 * @param {number} want
 * @param {number} period
 */
function near(got, want, period) {
  const error = got - want;
  return Math.abs(error - period * Math.round(error / period)) <= 0.500001;
}
