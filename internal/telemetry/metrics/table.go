package metrics

import (
	"slices"
	"strings"
)

// maxSeries bounds the memory of a family whose label values come from outside, such as namespaces.
const maxSeries = 20_000

// overflow is the first label value of the one series that counts whatever exceeds maxSeries.
const overflow = "(other)"

// labelValues are in the order of a Family's labels.
type labelValues [6]string

type table map[labelValues]*sample

// sample is the state of one series.
type sample struct {
	// value is a counter's or gauge's value, or the sum of a histogram.
	value float64
	count uint64
	// buckets count the observations between two bounds. They end at the last one in use.
	buckets []uint64
}

// sample finds or adds a series. The caller holds the lock.
func (m *Metrics) sample(family *Family, labels labelValues) *sample {
	rows := m.tables[family]
	if s := rows[labels]; s != nil {
		return s
	}
	if rows == nil {
		rows = table{}
		m.tables[family] = rows
	}
	var key labelValues
	if len(rows) >= maxSeries {
		key[0] = overflow
	} else {
		for i, value := range labels {
			key[i] = strings.Clone(value) // it may be a slice of a whole request
		}
	}
	if rows[key] == nil {
		rows[key] = &sample{}
	}
	return rows[key]
}

func (s *sample) observe(seconds float64, bounds []float64) {
	s.value += seconds
	s.count++
	bucket := 0
	for bucket < len(bounds) && seconds > bounds[bucket] {
		bucket++
	}
	s.reach(bucket + 1)
	s.buckets[bucket]++
}

func (s *sample) clone() sample { return sample{s.value, s.count, slices.Clone(s.buckets)} }

func (s *sample) add(other *sample) {
	s.value += other.value
	s.count += other.count
	s.reach(len(other.buckets))
	for i, count := range other.buckets {
		s.buckets[i] += count
	}
}

func (s *sample) reach(buckets int) {
	if missing := buckets - len(s.buckets); missing > 0 {
		s.buckets = append(s.buckets, make([]uint64, missing)...)
	}
}
