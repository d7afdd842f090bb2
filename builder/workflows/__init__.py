"""The work behind each command. Plans meet the engine, the network and the disk here."""
