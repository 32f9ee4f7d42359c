"""When waiting for a CPU, which crowding.h measures, makes a run's times unfit for use."""

MOST_WAITING = 0.05
