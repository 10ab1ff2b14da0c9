package term

import (
	"io"
	"strings"
	"time"
)

const (
	progressDelay    = time.Second // quick runs show no bar
	progressInterval = 100 * time.Millisecond
	progressWidth    = 30
)

// Progress is a bar for a long run. It draws nothing unless its stream is a terminal.
type Progress struct {
	out         *Printer // nil if not a terminal
	noun        string
	done, total int
	nextDraw    time.Time
	visible     bool
}

// NewProgress returns a bar for total things called noun. With a total of zero it only counts.
func NewProgress(stream io.Writer, total int, noun string) *Progress {
	bar := &Progress{noun: noun, total: total, nextDraw: time.Now().Add(progressDelay)}
	if IsTerminal(stream) {
		bar.out = NewPrinter(stream, true)
	}
	return bar
}

// Step counts one thing as done.
func (b *Progress) Step() {
	b.done++
	if b.out == nil || time.Now().Before(b.nextDraw) {
		return
	}
	b.nextDraw, b.visible = time.Now().Add(progressInterval), true
	if b.total == 0 {
		b.out.Printf("\r%s", Count(b.done, b.noun))
		return
	}
	filled := min(progressWidth, progressWidth*b.done/b.total)
	bar := strings.Repeat("█", filled) + strings.Repeat("░", progressWidth-filled)
	b.out.Printf("\r%s %d of %s", bar, b.done, Count(b.total, b.noun))
}

// Clear takes the bar off the screen, to make way for other output.
func (b *Progress) Clear() {
	if b.visible {
		b.out.Printf("\r\x1b[K")
		b.visible = false
	}
}
