package secure

import (
	"maps"
	"net/netip"
	"time"

	"golang.org/x/time/rate"
)

// Handshakes a second, and how many may come at once.
const (
	sourceRate, sourceBurst   = 16, 32
	crowdRate, crowdBurst     = 1000, 1024
	overallRate, overallBurst = 2000, 2048

	maxSources = 8192
)

// Throttle rations the handshakes' public-key work. Each source has a small
// allowance of its own, and past that draws on one that all crowded sources
// share. So a NAT full of players joins quickly, and a flood, which can only
// empty the shared allowance, leaves half of the overall one to everybody else.
// When a flood from many makes handshakes scarce all the same, one costs a source
// its whole allowance, which a newcomer has and they do not.
// One goroutine uses it at a time.
type Throttle struct {
	sources        map[netip.Addr]*rate.Limiter
	crowd, overall *rate.Limiter
	behind         bool // whoever does the handshakes has not kept up with these rates
}

// NewThrottle returns a throttle with all allowances full.
func NewThrottle() Throttle {
	return Throttle{
		sources: map[netip.Addr]*rate.Limiter{},
		crowd:   rate.NewLimiter(crowdRate, crowdBurst),
		overall: rate.NewLimiter(overallRate, overallBurst),
	}
}

// Allow reports whether addr may have a handshake now, and counts it if so.
func (t *Throttle) Allow(now time.Time, addr netip.Addr) bool {
	left := t.overall.TokensAt(now)
	if left < 1 {
		return false
	}
	source := SourceOf(addr)
	own := t.sources[source]
	if own == nil && len(t.sources) < maxSources {
		own = rate.NewLimiter(sourceRate, sourceBurst)
		t.sources[source] = own
	}
	var allowed bool
	if t.behind || left < overallBurst/4 {
		allowed = own != nil && own.AllowN(now, sourceBurst)
	} else {
		allowed = own != nil && own.AllowN(now, 1) || t.crowd.AllowN(now, 1)
	}
	return allowed && t.overall.AllowN(now, 1)
}

// Expire forgets the sources that have earned their whole allowance back.
func (t *Throttle) Expire(now time.Time) {
	maps.DeleteFunc(t.sources, func(_ netip.Addr, own *rate.Limiter) bool {
		return own.TokensAt(now) >= sourceBurst
	})
}

// SourceOf treats an IPv6 /64 as one source, since one host can use all of it.
func SourceOf(addr netip.Addr) netip.Addr {
	if addr = addr.Unmap(); addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}
