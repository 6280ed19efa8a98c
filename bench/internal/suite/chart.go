package suite

import (
	"errors"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth, chartTop, chartBottom = 760, 52, 26
	rowHeight, barHeight              = 16, 10
	labelsEnd, peersStart             = 205, 213
	plotStart, plotEnd                = 320, 700
)

// The chart has no background, so each colour has to stand out from both white and near-black.
const (
	inkColour    = "#767f8a"
	metColour    = "#2f86d6"
	missedColour = "#d9730d"
)

// Chart draws an SVG bar for each target that has a ratio, from 1× on a logarithmic axis.
func Chart(results []Result) (string, error) {
	var bars []comparison
	for _, r := range results {
		bars = append(bars, slices.DeleteFunc(r.comparisons(), func(c comparison) bool { return c.floor == NoTarget || c.ratio == 0 })...)
	}
	if len(bars) == 0 {
		return "", errors.New("no target has a ratio to draw")
	}
	c := chart{lowest: -1, highest: 1, bottom: chartTop + float64(len(bars))*rowHeight}
	for _, b := range bars {
		c.lowest = min(c.lowest, math.Floor(math.Log2(min(b.ratio, b.floor))))
		c.highest = max(c.highest, math.Ceil(math.Log2(max(b.ratio, b.floor))))
	}
	fmt.Fprintf(&c.svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%g" viewBox="0 0 %[1]d %[2]g" font-family="sans-serif" font-size="11">`+"\n",
		chartWidth, c.bottom+chartBottom)
	c.svg.WriteString("<title>How many times better Sluice is than each peer</title>\n")
	c.legend()
	c.axis()
	for i, b := range bars {
		c.bar(b, chartTop+(float64(i)+0.5)*rowHeight)
	}
	return c.svg.String() + "</svg>\n", nil
}

type chart struct {
	svg             strings.Builder
	lowest, highest float64 // the ends of the axis, as powers of 2
	bottom          float64
}

func (c *chart) x(ratio float64) float64 {
	return plotStart + (plotEnd-plotStart)*(math.Log2(ratio)-c.lowest)/(c.highest-c.lowest)
}

func (c *chart) legend() {
	const y, step = 16, 80
	c.text(labelsEnd, y, "end", "Times better than the peer")
	c.box(plotStart, y, barHeight, barHeight, metColour, 1)
	c.text(plotStart+16, y, "start", "met")
	c.box(plotStart+step, y, barHeight, barHeight, missedColour, 1)
	c.text(plotStart+step+16, y, "start", "missed")
	c.target(plotStart+2*step+8, y)
	c.text(plotStart+2*step+16, y, "start", "target")
}

func (c *chart) axis() {
	const mostLabels = 10
	step := math.Ceil((c.highest - c.lowest) / mostLabels)
	for power := math.Ceil(c.lowest/step) * step; power <= c.highest; power += step {
		x, opacity, label := c.x(math.Exp2(power)), 0.25, fmt.Sprintf("%g×", math.Exp2(power))
		if power == 0 {
			opacity = 1
		} else if power < 0 {
			label = fmt.Sprintf("1/%g", math.Exp2(-power))
		}
		c.box(x-0.5, (chartTop+c.bottom)/2, 1, c.bottom-chartTop+6, inkColour, opacity)
		c.text(x, chartTop-12, "middle", label)
		c.text(x, c.bottom+12, "middle", label)
	}
}

func (c *chart) bar(b comparison, y float64) {
	label, colour := b.caseName, missedColour
	if !b.metric.moreIsBetter {
		label += ", " + b.metric.label
	}
	if b.met() {
		colour = metColour
	}
	c.text(labelsEnd, y, "end", label)
	c.text(peersStart, y, "start", b.peer.Name)
	c.box(min(c.x(1), c.x(b.ratio)), y, math.Abs(c.x(b.ratio)-c.x(1)), barHeight, colour, 1)
	c.target(c.x(b.floor), y)
	c.text(chartWidth-8, y, "end", formatRatio(b.ratio))
}

// target is light with a dark edge, to show on a bar and on either background.
func (c *chart) target(x, y float64) {
	fmt.Fprintf(&c.svg, `<path d="M%.1f %.1fl4 5l-4 5l-4 -5z" fill="#fff" stroke="#24292f"/>`+"\n", x, y-5)
}

// box and text are centred on y.
func (c *chart) box(x, y, width, height float64, colour string, opacity float64) {
	fmt.Fprintf(&c.svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%g" fill="%s" fill-opacity="%g"/>`+"\n", x, y-height/2, width, height, colour, opacity)
}

func (c *chart) text(x, y float64, anchor, text string) {
	fmt.Fprintf(&c.svg, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4, anchor, inkColour, html.EscapeString(text))
}
