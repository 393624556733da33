package shard

// LongestRest is the most time that an overloaded node leaves between a shard's ticks. A pacer earns credit
// for no longer.
const LongestRest = 2 * IdleInterval

// rests reports whether the pinned frame is one that the owner wants left out. That loses nothing, like any
// frame that is skipped. If no other follows, because the game has stalled, it is run after all.
func (s *Shard) rests() bool {
	return s.seen < s.frame.Tick && s.seen >= s.Due.Load() && s.now-s.wroteAt < LongestRest+IdleInterval
}
