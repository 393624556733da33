package server

import (
	"errors"
	"slices"
	"time"

	"github.com/repnode/repnode/examples/royale"
)

const (
	widestZone = royale.IslandSize // from any centre that startRound picks, it covers the island
	zoneDamage = 10                // each second
)

func (g *Game) startRound() error {
	middle := royale.Point{X: royale.IslandSize / 2, Y: royale.IslandSize / 2}
	centre := middle.Ahead(g.anyYaw(), g.random.Float32()*royale.IslandSize/4)
	g.zone, g.began = royale.Zone{Round: g.zone.Round + 1, Centre: centre, Radius: widestZone}, g.now
	for _, p := range g.players {
		g.land(p)
	}
	return g.restock()
}

func (g *Game) outside(at royale.Point) bool { return at.Distance(g.zone.Centre) > g.zone.Radius }

// closeZone shrinks the zone, and once a second hurts those who are outside it.
func (g *Game) closeZone(dt time.Duration) (err error) {
	elapsed := g.now - g.began
	g.zone.Radius = widestZone * max(0, 1-float32(elapsed)/float32(g.config.Round))
	if elapsed%time.Second >= dt {
		return nil
	}
	for _, p := range g.players {
		if p.fighter.Alive() && g.outside(p.fighter.Pos) {
			err = errors.Join(err, g.hurt(p, zoneDamage, nil))
		}
	}
	return err
}

// judgeRound starts the next round once one squad has outlived the others, or nobody is left. The
// zone sees to it that one of those happens.
func (g *Game) judgeRound() error {
	var standing *squad
	for _, p := range g.players {
		if !p.fighter.Alive() {
			continue
		}
		if standing != nil && standing != p.squad {
			return nil
		}
		standing = p.squad
	}
	// A squad that is alone on the island, or an empty island, plays on until the zone has closed.
	contested := slices.ContainsFunc(g.players, func(p *player) bool { return p.squad != standing })
	if !contested && g.zone.Radius > 0 {
		return nil
	}
	result := royale.RoundOver{Round: g.zone.Round}
	for _, p := range g.players {
		if contested && p.squad == standing {
			result.Winner = standing.number
			g.credit(p, 0, 1)
		}
	}
	return errors.Join(g.results.Broadcast(result), g.startRound())
}
