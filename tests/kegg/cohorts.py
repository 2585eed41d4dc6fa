def kos_of(cohort):
    rows = cohort.ko_membership.tolil().rows
    return {code: {cohort.kos[column] for column in row} for code, row in zip(cohort.organisms, rows, strict=True)}
