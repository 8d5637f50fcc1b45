// The words for the groups of runs that every list keeps apart.
import { RUN_GROUPS } from "./domain.js";

export const [PLAIN, SEVERAL] = RUN_GROUPS;
export const groupName = (group) => group[0].toUpperCase() + group.slice(1);

export function groupHeading(group) {
  if (group === PLAIN) return "Plain runs: one device, with no offload and no speculation";
  return `${groupName(group)}: these do not compare with plain runs`;
}
