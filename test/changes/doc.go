// Package changes tests what an allowed action changes for the next: each trap by example, and random histories beside a model of the true world.
package changes
